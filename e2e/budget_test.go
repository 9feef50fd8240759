package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/roles"
)

// startStock runs the stock roles on the real Claude Code, against a scripted model.
func startStock(t *testing.T, yaml string, script ...fakemodel.Step) (*world, *fakemodel.Server) {
	t.Helper()
	t.Parallel()
	testenv.NPMProgram(t, "claude")
	w, model := newWorld(t, setup{}), fakemodel.Start(t, modelKey, script...)
	w.configure(setup{yaml: fmt.Sprintf(`private_hosts: [%q]
credentials:
  ANTHROPIC_API_KEY: {value: %s, hosts: [%[1]q]}
stock:
  env: {ANTHROPIC_BASE_URL: %[3]q}
`, model.Host, modelKey, model.URL) + yaml})
	roots := filepath.Join(w.dir, "model.pem")
	w.must(os.WriteFile(roots, model.CA, 0o600))
	w.spawn("PATH="+testenv.NPMPath(), "SSL_CERT_FILE="+roots)
	return w, model
}

const tokensPerTurn = fakemodel.InputTokens + fakemodel.OutputTokens

func TestStockDeveloperOpensAPullRequestUntilTheIssuesBudgetIsSpent(t *testing.T) {
	w, model := startStock(t, "budgets: {issue: {tokens: "+strconv.Itoa(3*tokensPerTurn)+"}}\n",
		fakemodel.Bash("echo mended >widget.txt"),
		fakemodel.MCP("paddock", "done", `{"summary": "I mended it."}`),
		fakemodel.Say("Finished."))
	w.openLabelled("paddock:develop")

	w.finished(2)
	equal(t, "sessions", w.history(), "developer pr-opened, reviewer failed")
	contains(t, model.Prompt(), "You are a developer on this repository", "Please mend it.")
	developer := w.sessions()[1]
	equal(t, "tokens", developer.Tokens, 3*tokensPerTurn)
	equal(t, "a cost was recorded", developer.CostUSD > 0, true)
	contains(t, w.checkOf(developer.ID, "").Summary, "3,150 model tokens", "manifests/roles/developer.yml")
	contains(t, w.lastComment(2), "used 3150 tokens", "budgets.issue.tokens")
}

func TestDaysBudgetStopsARunningAgentAndThenEveryOther(t *testing.T) {
	endless := slices.Repeat([]fakemodel.Step{fakemodel.Bash("sleep 1")}, 30)
	w, _ := startStock(t, "budgets: {session: {tokens: 1000000}, day: {tokens: 2000}}\n", endless...)
	number := w.openLabelled("paddock:triage")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "what remained of the operator's budgets.day.tokens")

	other := w.createRepo("acme/other", fakehub.Files{"f": "x"})
	other.OpenIssue(writer, "Title", "", "paddock:triage")
	equal(t, "tokens", w.finished(2).Tokens, 0)
	contains(t, other.Issue(1).Comments[0].Body, "the budget is spent", "budgets.day.tokens is 2000")
}

func TestSessionWaitsWhileTheDaysBudgetIsSetAsideOnAnotherWorker(t *testing.T) {
	t.Parallel()
	w, machine := newCluster(t, setup{yaml: "budgets: {session: {cost_usd: 4}, day: {cost_usd: 10}}\n" + fixer(pause) + role("quick", "true")})
	w.spawnOnly("web")
	one, two, three := machine("workers: 1"), machine("workers: 1"), machine("lease: 6s")
	var resumes []func()
	for _, worker := range []*world{one, two} {
		worker.spawnOnly("worker")
		w.openLabelled("fix")
		resumes = append(resumes, worker.paused())
	}
	three.spawnOnly("worker")
	number := w.openLabelled("quick")
	three.waitLog("what remains of budgets.day is set aside", 1)
	w.waitQueued(w.repo, number)
	equal(t, "turns, which are those of the other two", w.turns(), 2)

	resumes[0]()
	w.poll("the session that waited", func() bool { return w.sessions()[0].Outcome == roles.Done })
}
