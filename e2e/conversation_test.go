package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// The tests here talk to the real CLIs. The scripted model counts a conversation's tool results, so an agent
// that starts a new one begins the script again.

// withCLI returns a world whose role "fix" runs a CLI, and the function that starts its service.
func withCLI(t *testing.T, program string, script ...fakemodel.Step) (*world, *fakemodel.Server, func() *process) {
	t.Helper()
	t.Parallel()
	return cliWorld(t, program, script...)
}

func cliWorld(tb testing.TB, program string, script ...fakemodel.Step) (*world, *fakemodel.Server, func() *process) {
	tb.Helper()
	testenv.NPMProgram(tb, program)
	w, model := newWorld(tb, setup{}), fakemodel.Start(tb, modelKey, script...)
	agent, provider, url := "{kind: claude-code, model: claude-sonnet-4-5}", "ANTHROPIC", model.URL
	if program == "codex" {
		agent, provider, url = "{kind: codex, model: "+fakemodel.CodexModel+"}", "OPENAI", model.URL+"/v1"
	}
	w.configure(setup{github: unpaced, yaml: fmt.Sprintf(`private_hosts: [%q]
credentials:
  %[2]s_API_KEY: {value: %[3]s, hosts: [%[1]q]}
roles:
  fix:
    triggers: [{label: fix}]
    permissions: {contents: write}
    tools: [ask]
    agent: %[4]s
    credentials: [%[2]s_API_KEY]
    env: {%[2]s_BASE_URL: %[5]q}
`, model.Host, provider, modelKey, agent, url)})
	roots := filepath.Join(w.dir, "model.pem")
	w.must(os.WriteFile(roots, model.CA, 0o600))
	return w, model, func() *process { return w.spawn("PATH="+testenv.NPMPath(), "SSL_CERT_FILE="+roots) }
}

func TestRealAgentsHearACorrection(t *testing.T) {
	t.Parallel()
	// Claude Code takes it while it runs, and Codex in another turn, which costs one more answer.
	for program, turns := range map[string]int{"claude": 1, "codex": 2} {
		t.Run(program, func(t *testing.T) {
			w, model, spawn := withCLI(t, program, fakemodel.Bash("echo turn >>turns; "+pause), fakemodel.Bash("true"), fakemodel.Say("Done."))
			spawn()
			number := w.openLabelled("fix")
			resume := w.paused()
			w.repo.Comment(writer, number, "/paddock in blue")
			if w.waitIdle(); turns == 1 {
				w.waitRecord("the message to be passed on", func(s record.Session) bool { return len(s.Run.Untold) > 0 })
			}
			resume()

			session := w.finished(1)
			equal(t, "outcome", session.Outcome, roles.PROpened)
			equal(t, "turns", w.turns(), turns)
			equal(t, "tokens", session.Tokens, int64(2+turns)*tokensPerTurn)
			told := fmt.Sprint(model.Prompt(), model.ToolResults())
			equal(t, "times that the correction was told", strings.Count(told, "/paddock in blue"), 1)
			equal(t, "times that the issue was told", strings.Count(told, "Please mend it."), 1)
		})
	}
}

func TestRealAgentsGoOnWithTheirConversationAfterAnAnswer(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"claude", "codex"} {
		t.Run(program, func(t *testing.T) {
			w, model, spawn := withCLI(t, program,
				fakemodel.Bash("echo turn >>turns"), fakemodel.MCP("paddock", "ask", `{"question": "Which colour?"}`), fakemodel.Say("So."))
			spawn()
			number := w.openLabelled("fix")
			equal(t, "outcome", w.finished(1).Outcome, roles.NeedsHuman)

			w.repo.Comment(writer, number, "In blue.")
			answered := w.finished(2)
			equal(t, "outcome", answered.Outcome, roles.PROpened)
			equal(t, "runs of the first step", w.file("turns"), "turn\n")
			equal(t, "tokens of the last session alone", answered.Tokens, tokensPerTurn)
			contains(t, model.Prompt(), "In blue.")
		})
	}
}

func TestRealAgentGoesOnWithItsConversationAfterAKill(t *testing.T) {
	w, model, spawn := withCLI(t, "claude",
		fakemodel.Bash("echo turn >>turns"), fakemodel.Bash("test -e .git/paused || { "+pause+"; }"), fakemodel.Say("So."))
	service := spawn()
	w.openLabelled("fix")
	w.paused()
	w.poll("the agent to log its first step", func() bool {
		logs, _ := filepath.Glob(filepath.Join(w.dataDir(), "sessions/*/tmp/*/main/scratch/home/.claude/projects/*/*.jsonl"))
		return slices.ContainsFunc(logs, func(path string) bool {
			log, _ := os.ReadFile(path)
			return strings.Contains(string(log), `"toolUseResult"`)
		})
	})
	_ = service.signal(syscall.SIGKILL)
	spawn()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "runs of the first step", w.file("turns"), "turn\n")
	contains(t, model.Prompt(), "Paddock was restarted")
}
