package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

const (
	ciWorkflow = ".github/workflows/ci.yml"
	// ownPush commits what a script has changed, and says whether the agent could push that itself.
	ownPush = "; git add .; git commit -qm Work; if git push -q origin HEAD 2>&1; then echo 'push worked'; else echo 'push failed'; fi"
)

// testsWithSecret returns a workflow that runs the repository's tests with the secret NPM_TOKEN.
func testsWithSecret(on string) string {
	return "on: " + on + `
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-latest
    steps: [{uses: actions/checkout@v4}, {run: make test, env: {TOKEN: "${{ secrets.NPM_TOKEN }}"}}]
`
}

func startWithFiles(t *testing.T, yaml string, files fakehub.Files) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t, setup{yaml: yaml, files: files})
	w.serve()
	return w
}

func TestWorkThatWouldMeetASecretWaits(t *testing.T) {
	w := startWithFiles(t, fixer("grep -o 'token is therefore read-only'; echo 'test:' >Makefile"+ownPush, "sandbox: {mode: none}"),
		fakehub.Files{ciWorkflow: testsWithSecret("pull_request")})
	number := w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.NeedsHuman)
	equal(t, "branch", w.repo.Head(issueBranch), "")
	contains(t, w.lastComment(number), "wait for approval", "`NPM_TOKEN`", ciWorkflow, "token is therefore read-only", "push failed")

	w.repo.Press(writer, w.checkOf(session.ID, "").ID, report.PublishAction)
	w.waitIdle()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	contains(t, w.checkOf(session.ID, w.repo.Head(issueBranch)).Summary, "where it may meet", "`NPM_TOKEN`")
}

func TestTheNoticesYAMLAcceptsEveryKindOfExposure(t *testing.T) {
	w := startWithFiles(t, noStock+fixer("echo x >x"+ownPush, "accept_ci: [EARLIER]"), fakehub.Files{
		ciWorkflow: `on: push
jobs:
  a: {runs-on: [self-hosted, "big one"], steps: [{run: "make ${{ secrets.earlier }} ${{ secrets.null }} ${{ toJSON(secrets) }}"}]}
  b: {runs-on: "${{ vars.R }}", permissions: {id-token: write}, steps: [{run: make}]}
  c: {uses: acme/shared/.github/workflows/test.yml@main, secrets: inherit}
  d: {uses: far/away/.github/workflows/test.yml@v1}
`,
		".github/workflows/odd: #1.yaml": "{", ".circleci/config.yml": "version: 2\n",
	})
	w.createRepo("acme/shared", fakehub.Files{".github/workflows/test.yml": testsWithSecret("workflow_call")})
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.NeedsHuman)
	names := []string{
		"NPM_TOKEN", "secrets.*", "permissions.default", "permissions.id-token", "runs-on.self-hosted+big_one", "runs-on.ci.yml.b",
		"far/away/.github/workflows/test.yml", "odd___1.yaml", ".circleci/config.yml",
	}
	_, yaml, _ := strings.Cut(w.lastComment(number), "```yaml\n")
	yaml, _, _ = strings.Cut(yaml, "```")
	contains(t, yaml, names...)
	contains(t, w.examine(), append(names, "warn ci: fix: in acme/widgets work waits for approval")...)
	contains(t, w.mustPaddock("explain", "fix", "--repo", "acme/widgets"), append(names, "waits for approval. To accept")...)

	w.repo.Commit(admin, "main", "Accept", fakehub.Files{".github/paddock.yml": yaml})
	w.repo.Label(writer, number, "fix")
	equal(t, "outcome once it is accepted", w.finished(2).Outcome, roles.PROpened)
	contains(t, w.lastComment(2), "push worked")
	contains(t, w.examine(), "ok ci: fix: in acme/widgets the branch meets only what accept_ci names")
}

func TestTheGateIsDecidedAgainForEachPush(t *testing.T) {
	const defaultToken = "on: push\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: make}]}}\n"
	grant := func(level fakehub.Level) func(*world) {
		return func(w *world) {
			w.hub.Grant("acme", "administration", fakehub.Read)
			w.repo.SetWorkflowAccess(level)
		}
	}
	for name, c := range map[string]struct {
		workflow, script string
		before, during   func(*world)
		outcome          roles.Outcome
		says             []string
	}{
		"the work misses a path filter": {workflow: testsWithSecret("{push: {paths: [Makefile]}}"), script: "echo x >x", outcome: roles.PROpened, says: []string{"push failed"}},
		"the work adds another service": {
			script: "echo 'script: env' >.travis.yml", outcome: roles.NeedsHuman, says: []string{"push failed", "a person must approve", "`.travis.yml`"},
		},
		"the base gains a secret": {
			script: pause + "; echo x >x", outcome: roles.NeedsHuman, says: []string{"push failed", "`NPM_TOKEN`"},
			during: func(w *world) {
				resume := w.paused()
				w.repo.Commit(admin, "main", "Add CI", fakehub.Files{ciWorkflow: testsWithSecret("pull_request")})
				resume()
			},
		},
		"the default token reads":  {workflow: defaultToken, script: "echo x >x", before: grant(fakehub.Read), outcome: roles.PROpened, says: []string{"push worked"}},
		"the default token writes": {workflow: defaultToken, script: "echo x >x", before: grant(fakehub.Write), outcome: roles.NeedsHuman, says: []string{"do by default"}},
		"a called workflow cannot be reached": {
			workflow: "on: push\npermissions: {}\njobs: {test: {uses: far/away/.github/workflows/test.yml@v1}}\n", script: "echo x >x",
			before: func(w *world) {
				w.hub.Inject(fakehub.Fault{Path: "/far/away/", Status: http.StatusInternalServerError})
			},
			outcome: roles.NeedsHuman, says: []string{"far/away/.github/workflows/test.yml"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := startWithFiles(t, fixer(c.script+ownPush), fakehub.Files{".github/workflows/first.yml": c.workflow + "# A workflow, or none.\n"})
			if c.before != nil {
				c.before(w)
			}
			number := w.openLabelled("fix")
			if c.during != nil {
				c.during(w)
			}
			equal(t, "outcome", w.finished(1).Outcome, c.outcome)
			equal(t, "pushed", w.repo.Head(issueBranch) != "", c.outcome == roles.PROpened)
			if c.outcome == roles.PROpened {
				number++
			}
			contains(t, w.lastComment(number), c.says...)
		})
	}
}
