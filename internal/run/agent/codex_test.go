package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCodexResult(t *testing.T) {
	const (
		said      = `{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}` + "\n"
		retried   = `{"type":"error","message":"Reconnecting"}` + "\n"
		completed = `{"type":"turn.completed","usage":{"input_tokens":30,"cached_input_tokens":20,"output_tokens":4}}`
	)
	for output, want := range map[string]Result{
		retried + said + completed:                                   {Summary: "Done.", Usage: &Usage{CostUnknown: true, InputTokens: 30, OutputTokens: 4}},
		retried + `{"type":"turn.failed","error":{"message":"401"}}`: {Failure: "the agent reported an error: 401"},
		said: {Summary: "Done.", Failure: "the agent ended before it reported a result"},
	} {
		agent := newCodex(Options{Home: t.TempDir()})
		feed(agent, output, 7)
		if diff := cmp.Diff(want, agent.Result(0)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", output, diff)
		}
	}
}

func TestCodexCountsEachThreadAndNoPipeOrLink(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	record := func(input int) []byte {
		return fmt.Appendf(nil, `{"payload":{"type":"token_count","info":{"total_token_usage":{"input_tokens":%d}}}}`+"\n", input)
	}
	home, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside")
	day := filepath.Join(home, journalDir, "2026", "01", "02")
	must(os.MkdirAll(day, 0o700))
	must(os.WriteFile(filepath.Join(day, "main.jsonl"), append(record(1), record(3)...), 0o600))
	must(os.WriteFile(filepath.Join(day, "subagent.jsonl"), record(10), 0o600))
	must(os.WriteFile(outside, record(100), 0o600))
	must(os.Symlink(outside, filepath.Join(day, "link.jsonl")))
	must(syscall.Mkfifo(filepath.Join(day, "pipe.jsonl"), 0o600))
	must(syscall.Mkfifo(filepath.Join(home, journalDir, "2027"), 0o600))

	// The agent prints nothing, so only the monitor's own pace can stop it.
	running, monitor := Watch(t.Context(), newCodex(Options{Home: home}), Budget{Tokens: 13})
	<-running.Done()
	must(os.RemoveAll(day))
	want := Result{Failure: "the agent was stopped at its budget of 13 tokens", OverBudget: true, Usage: &Usage{CostUnknown: true, Turns: 3, InputTokens: 13}}
	if got, _ := monitor.Stopped(); !cmp.Equal(want, got) {
		t.Errorf("(-want +got):\n%s", cmp.Diff(want, got))
	}
}

func TestCodexLoadsNoSkillThatThePromptMentions(t *testing.T) {
	agent := newCodex(Options{})
	if got, want := agent.Input("Run $tidy with a[$i], or [$b] (skill)."), "Run $tidy with a[$i], or [ $b] (skill)."; got != want {
		t.Errorf("the input is %q, want %q", got, want)
	}
	const off = `--config=skills.config=[{name="b",enabled=false},{name="i",enabled=false},{name="tidy",enabled=false}]`
	if args := agent.Args(); !slices.Contains(args, off) {
		t.Errorf("%s is not in %q", off, args)
	}
	var many strings.Builder
	for i := range maxMentions {
		fmt.Fprintf(&many, "$v%d ", i)
	}
	if got := agent.Input(many.String() + "$tidy $v1"); !strings.HasSuffix(got, "$ tidy $v1") {
		t.Errorf("past the limit the input ends with %q", got[len(got)-20:])
	}
}
