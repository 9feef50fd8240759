package runner_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/runner"
)

func wantFinished(t *testing.T, result runner.Result) {
	t.Helper()
	const summary = "Done."
	if result.TimedOut || !result.AgentStarted || result.Agent.Failure != "" || result.Agent.Summary != summary {
		t.Errorf("timed out: %t, started: %t, and %+v; want a success that says %q", result.TimedOut, result.AgentStarted, result.Agent, summary)
	}
}

// runToItsEnd requires that the run ends well before the role's timeout, which would also stop what was left running.
func (h *host) runToItsEnd(role string) runner.Result {
	h.t.Helper()
	r := h.load(role)
	ctx, cancel := context.WithTimeout(h.t.Context(), h.job.Role.Timeout/2)
	defer cancel()
	result, err := r.RunAgent(ctx, h.job, "Fix the fence.", h.t.Output())
	h.must(err)
	return result
}

func TestARealAgentThatLeavesACommandRunningHasFinished(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		_, role := h.script(c, fakemodel.Background("touch serving; sleep 600"),
			fakemodel.Bash("until test -e serving; do sleep 0.1; done; sleep 600 >/dev/null 2>&1 &"), fakemodel.Say("Done."))
		result := h.runToItsEnd(role)
		wantFinished(t, result)
		h.wantMetered(c, 3)
	})
}

func TestACommandAgentThatLeavesADaemonHasFinished(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"none", "claude"} {
		role := "timeout: 3m, sandbox: {mode: " + mode + "}, " + commandAgent("sleep 600 & setsid sleep 600 & echo Done.")
		wantFinished(t, newHost(t).runToItsEnd(role))
	}
}

func TestClaudeCodeIsPromisedNoWakeUp(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	model, role := h.script(claudeCode(),
		fakemodel.ClaudeTool("ScheduleWakeup", `{"delaySeconds":300,"reason":"to look","prompt":"Go on.","noop":false}`),
		fakemodel.ClaudeTool("CronCreate", `{"cron":"* * * * *","prompt":"Go on."}`),
		fakemodel.ClaudeTool("Monitor", `{"command":"sleep 600","description":"to look","timeout_ms":600000,"persistent":false}`),
		fakemodel.Say("Done."))
	wantFinished(t, h.runToItsEnd(role))
	for _, result := range toolResults(t, model, 3) {
		wantText(t, "the tool's answer", result.Text, "No such tool")
	}
}

// delegating is a role whose agent starts a server and a subagent, and then ends its turn.
func (h *host) delegating(subagent ...fakemodel.Step) string {
	script := []fakemodel.Step{fakemodel.Background("sleep 600"), fakemodel.Delegate(), fakemodel.Say("Done.")}
	return h.useModel(claudeCode(), fakemodel.StartWithSubagent(h.t, realKey, script, subagent))
}

func TestClaudeCodesSubagentWorksOnAfterItsParentsTurn(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	// It is silent for longer than an agent that has finished is left alive.
	result := h.runToItsEnd(h.delegating(fakemodel.Bash("sleep 13; echo fixed >fence"), fakemodel.Say("Fixed.")))
	wantFinished(t, result)
	wantText(t, "the subagent's work", h.inWorkspace("fence"), "fixed")
}

func TestABudgetThatStopsASubagentIsNoSuccess(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	// Answers are numbered in each script and counted by number, so only the subagent's fourth is new.
	h.job.Agent.Budget = agent.Budget{Tokens: 4 * fakemodel.InputTokens}
	idle := fakemodel.Bash("true")
	result := h.runToItsEnd(h.delegating(idle, idle, idle, fakemodel.Bash("sleep 600")) + noGateway)
	wantText(t, "the failure", result.Agent.Failure, "stopped at its budget")
}

func TestARealAgentThatIsCancelledWithoutAGatewayHasItsTokensAndNoCost(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		// Codex counts an answer once its commands have returned.
		_, role := h.script(c, fakemodel.Bash("true"), fakemodel.Bash("true"), fakemodel.Bash("sleep 600 # now"))
		r := h.load(role + noGateway)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		result, err := r.RunAgent(ctx, h.job, "Fix the fence.", writerFunc(func(output []byte) {
			if strings.Contains(string(output), "# now") {
				cancel()
			}
		}))
		used := result.Agent.Usage
		if !errors.Is(err, context.Canceled) || !result.AgentStarted || used == nil || !used.CostUnknown || used.InputTokens < 2*fakemodel.InputTokens {
			t.Errorf("got %v and %+v, with usage %+v", err, result.Agent, used)
		}
	})
}

func TestATimeoutSparesAnAgentThatHasFinished(t *testing.T) {
	const result = `{"type":"result","subtype":"success","result":"Done."}`
	for output, wantTimeout := range map[string]bool{result: false, `{"type":"system","subtype":"init"}`: true} {
		h := newHost(t)
		h.installProgram("claude", "#!/bin/sh\necho '"+output+"'; sleep 600")
		if got, _ := h.runAgent("timeout: 2s"); got.TimedOut != wantTimeout || (got.Agent.Failure != "") != wantTimeout {
			t.Errorf("after %s: timed out %t, with %+v", output, got.TimedOut, got.Agent)
		}
	}
}
