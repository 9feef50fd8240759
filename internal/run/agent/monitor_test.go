package agent

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestWhatBecomesOfARunThatIsStopped(t *testing.T) {
	const (
		turn     = `{"type":"system","subtype":"init"}` + "\n"
		answer   = `{"type":"assistant","message":{"id":"a","usage":{"input_tokens":30}}}` + "\n"
		success  = `{"type":"result","subtype":"success","num_turns":1,"total_cost_usd":0.25,"modelUsage":{"a":{"inputTokens":30,"outputTokens":5}}}` + "\n"
		noTurns  = `{"type":"result","subtype":"error_max_turns","num_turns":1,"total_cost_usd":0.25,"modelUsage":{"a":{"inputTokens":30,"outputTokens":5}}}` + "\n"
		tasks    = `{"type":"system","subtype":"background_tasks_changed","tasks":[`
		command  = tasks + `{"task_type":"local_bash"}]}` + "\n"
		subagent = tasks + `{"task_type":"local_bash"},{"task_type":"local_agent"}]}` + "\n"
		unknown  = tasks + `{"task_type":"novel"}]}` + "\n"
		timeout  = time.Hour
	)
	known := &Usage{CostUSD: 0.25, Turns: 1, InputTokens: 30, OutputTokens: 5}
	done := Result{Usage: known}
	cut := Result{Failure: "the agent was stopped before it had finished", Usage: &Usage{CostUnknown: true, Turns: 1, InputTokens: 30, OutputTokens: 5}}
	for name, test := range map[string]struct {
		// before and after are the output on either side of the stop.
		before, after string
		tokens        int64
		stoppedAt     time.Duration
		want          Result
		finished      bool
	}{
		"a command is left":              {before: command + answer + success, stoppedAt: exitGrace, want: done, finished: true},
		"the stop wakes it":              {before: command + answer + success, after: turn, stoppedAt: exitGrace, want: done, finished: true},
		"a failure with a command left":  {before: command + answer + noTurns, stoppedAt: exitGrace, finished: true, want: Result{Failure: "the agent ran out of turns; raise the role's agent.max_turns", Usage: known}},
		"its subagent has ended":         {before: subagent + answer + command + success, stoppedAt: exitGrace, want: done, finished: true},
		"a subagent is at work":          {before: subagent + answer + success, stoppedAt: timeout, want: cut},
		"a task of an unknown kind":      {before: unknown + answer + success, stoppedAt: timeout, want: cut},
		"another turn has begun":         {before: command + answer + success + turn, stoppedAt: timeout, want: cut},
		"a success on its way out":       {before: subagent + answer, after: command + success, stoppedAt: timeout, want: cut},
		"it has said nothing":            {stoppedAt: timeout, want: Result{Failure: cut.Failure}},
		"the last answer passes the cap": {before: answer, after: success, tokens: 30, want: done, finished: true},
		"the cap stops a subagent": {
			before: subagent + answer, after: command + success, tokens: 30,
			want: Result{Failure: "the agent was stopped at its budget of 30 tokens", OverBudget: true, Usage: cut.Usage},
		},
		"the cap is not reached": {before: answer + success, tokens: 36, stoppedAt: exitGrace, want: done, finished: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				began := time.Now()
				running, monitor := Watch(ctx, newClaudeCode(Options{}), Budget{Tokens: test.tokens})
				feed(monitor, test.before, 7)
				<-running.Done()
				if got := time.Since(began); got != test.stoppedAt {
					t.Errorf("it was stopped after %s, want %s", got, test.stoppedAt)
				}
				feed(monitor, test.after, 7)
				if got, finished := monitor.Stopped(); finished != test.finished || !cmp.Equal(test.want, got) {
					t.Errorf("finished: %t (-want +got):\n%s", finished, cmp.Diff(test.want, got))
				}
			})
		})
	}
}

func TestCodexHasFinishedOnceItsTurnIsComplete(t *testing.T) {
	for output, want := range map[string]bool{`{"type":"turn.started"}`: false, `{"type":"turn.completed"}`: true} {
		_, monitor := Watch(t.Context(), newCodex(Options{}), Budget{})
		feed(monitor, output+"\n", 7)
		if result, finished := monitor.Stopped(); finished != want || (result.Failure == "") != want {
			t.Errorf("%s: finished %t with %+v", output, finished, result)
		}
	}
}
