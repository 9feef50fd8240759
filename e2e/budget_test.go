package e2e

import (
	"fmt"
	"os"
	"os/exec"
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
	contains(t, w.checkOf(developer.ID, "").Summary, "3,150 model tokens", "Paddock's stock role")
	contains(t, w.lastComment(2), "used 3150 tokens", "budgets.issue.tokens")
}

func TestDaysBudgetStopsARunningAgentAndThenEveryOther(t *testing.T) {
	endless := slices.Repeat([]fakemodel.Step{fakemodel.Bash("sleep 1")}, 30)
	w, _ := startStock(t, "budgets: {session: {tokens: 1000000}, day: {tokens: 2000}}\n", endless...)
	number := w.openLabelled("paddock:triage")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "used 2100 tokens", "budgets.day.tokens is 2000")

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

// asker returns the operator's file for the role "ask", whose script may call ask to put a question to the model.
func asker(model *fakemodel.Server, script string) string {
	const question = `{"model":"claude-sonnet-4-5","max_tokens":50,"stream":true,"messages":[{"role":"user","content":"%3300s"}]}`
	ask := fmt.Sprintf(`ask() { curl -fsSo /dev/null %s/v1/messages -H "x-api-key: $LLM_KEY" -H 'anthropic-version: 1' -d "$(printf '%s' Why)"; }; `, model.URL, question)
	return fmt.Sprintf(`private_hosts: [%q]
credentials:
  LLM_KEY: {value: %s, hosts: [%[1]q], api: anthropic}
  OTHER_KEY: {value: %[2]s, hosts: [model.example], api: other}
roles:
`, model.Host, modelKey) + role("ask", ask+script, "credentials: [LLM_KEY]", "triggers: [{label: ask}, {comment: /ask}]") + role("unmetered", "true", "credentials: [OTHER_KEY]")
}

// spawnTrusting starts the service, or a part of it, with the model's root among its own.
func (w *world) spawnTrusting(model *fakemodel.Server, args ...string) {
	roots := filepath.Join(w.dir, "model.pem")
	w.must(os.WriteFile(roots, model.CA, 0o600))
	w.launch(exec.Command(testenv.Paddock(w.tb), append([]string{"serve", "--config", w.configPath()}, args...)...), "SSL_CERT_FILE="+roots)
}

func TestMonthsBudgetHoldsForCommandsSideBySideOnTwoWorkers(t *testing.T) {
	t.Parallel()
	model := fakemodel.Start(t, modelKey, fakemodel.Say("Because."))
	// An answer costs $0.004, so the tenth spends the budget. Each agent asks three at a time, and ends well whatever it is told.
	w, machine := newCluster(t, setup{yaml: "budgets: {month: {cost_usd: 0.04}}\nprices: {claude-sonnet-4-5: {input: 3, output: 20}}\n" +
		asker(model, "ask; "+pause+"; for n in 1 2 3; do while ask; do :; done & done; wait")})
	w.spawnOnly("web")
	var resumes []func()
	for range 2 {
		worker := machine("workers: 1")
		worker.spawnTrusting(model, "--only", "worker")
		w.openLabelled("ask")
		resumes = append(resumes, worker.paused())
	}
	w.poll("the usage of agents that still run", func() bool { return w.sessions()[0].Tokens+w.sessions()[1].Tokens == 2*tokensPerTurn })
	resumes[0]()
	resumes[1]()

	w.finished(2)
	equal(t, "sessions", w.history(), "ask failed, ask failed")
	equal(t, "tokens", w.sessions()[0].Tokens+w.sessions()[1].Tokens, 10*tokensPerTurn)
	contains(t, w.lastComment(1), "the budget is spent", "budgets.month.cost_usd is 0.04")

	number := w.openLabelled("ask")
	equal(t, "tokens", w.finished(3).Tokens, 0)
	contains(t, w.lastComment(number), "the budget is spent")
}

func TestARoleWithABudgetDoesNotRunUnmetered(t *testing.T) {
	t.Parallel()
	model := fakemodel.Start(t, modelKey, fakemodel.Say("Because."))
	w := newWorld(t, setup{yaml: "repositories: {acme/widgets: {budgets: {month: {cost_usd: 1}}}}\n" + asker(model, "ask; ask; ask; ask")})
	w.spawnTrusting(model)
	number := w.openLabelled("unmetered")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "budgets.month cannot be held", "OTHER_KEY")

	w.openLabelled("ask")
	metered := w.finished(2)
	equal(t, "outcome", metered.Outcome, roles.Done)
	contains(t, w.checkOf(metered.ID, "").Summary, "$0.0", "4,200 model tokens")

	other := w.createRepo("acme/other", fakehub.Files{"f": "x"})
	other.OpenIssue(writer, "Title", "", "unmetered")
	equal(t, "outcome without a budget", w.finished(3).Outcome, roles.Done)
	contains(t, other.Issue(1).Comments[0].Body, "`OTHER_KEY` neither guarded nor metered")
}

func TestSessionsBudgetHoldsOverItsTurns(t *testing.T) {
	t.Parallel()
	model := fakemodel.Start(t, modelKey, fakemodel.Say("Because."))
	w := newWorld(t, setup{yaml: fmt.Sprintf("budgets: {session: {tokens: %d}}\n", 3*tokensPerTurn) +
		asker(model, `if grep -q "once more"; then while ask; do :; done; else ask; ask; `+pause+"; fi")})
	w.spawnTrusting(model)
	number := w.openLabelled("ask")
	resume := w.paused()
	w.repo.Comment(writer, number, "/ask once more")
	w.waitIdle()
	resume()

	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Failed)
	equal(t, "tokens", session.Tokens, 3*tokensPerTurn)
	contains(t, w.checkOf(session.ID, "").Summary, "budgets.session.tokens is 3150")
}
