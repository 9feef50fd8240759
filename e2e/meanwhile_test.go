package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

func plainWorkflow(on string) string {
	return "on: " + on + "\npermissions: {contents: read}\njobs: {test: {runs-on: ubuntu-latest, steps: [{run: echo}]}}\n"
}

func (w *world) changeWorkflow(more fakehub.Files) {
	more[ciWorkflow] = plainWorkflow("pull_request")
	w.repo.Commit(writer, "main", "Change CI", more)
}

// In each case something changes on GitHub while the agent runs, and its event never arrives.
func TestGitHubChangesDuringASession(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		onPull bool
		change func(w *world)
		// want is the pull request's base, if the work is published, and otherwise what the report says.
		want    string
		outcome roles.Outcome
	}{
		"the base is renamed": {false, func(w *world) { w.repo.RenameBranch("main", "trunk") }, "trunk", roles.PROpened},
		"the base is deleted": {false, func(w *world) {
			w.repo.ForcePush(admin, "other", strings.TrimSpace(w.repo.Git("rev-parse", "main~")))
			w.repo.SetDefaultBranch("other")
			w.repo.Git("update-ref", "-d", "refs/heads/main")
		}, "the base branch other no longer has", roles.Failed},
		"the base is force-pushed": {false, func(w *world) { w.repo.ForcePush(admin, "main", "main~") }, "would bring it back", roles.Failed},
		"a workflow changes, and a reply is lost": {false, func(w *world) {
			w.changeWorkflow(fakehub.Files{})
			w.hub.Inject(fakehub.Fault{Path: "git-receive-pack$", Times: 2, Status: http.StatusBadGateway, LoseReply: true})
		}, "main", roles.PROpened},
		"a workflow changes, and signatures are required": {false, func(w *world) {
			testenv.Program(w.tb, "ssh-keygen")
			w.changeWorkflow(fakehub.Files{})
			w.repo.AddRuleset(fakehub.Ruleset{Rules: []string{"required_signatures"}})
		}, "main", roles.PROpened},
		"a workflow changes, with a conflict": {false, func(w *world) { w.changeWorkflow(fakehub.Files{"x": "theirs\n"}) }, "they conflict", roles.Failed},
		"the issue is closed":                 {false, func(w *world) { w.repo.Close(writer, 1) }, "the issue was closed", roles.Cancelled},
		"the issue is transferred":            {false, func(w *world) { w.repo.TransferIssue(1) }, "the issue was moved", roles.Cancelled},
		"the issue is locked":                 {false, func(w *world) { w.repo.Lock(1) }, "main", roles.PROpened},
		"the repository is archived":          {false, func(w *world) { w.repo.Archive() }, "archived", roles.Failed},
		"the repository's name passes on": {false, func(w *world) {
			w.repo.Rename(admin, "gadgets")
			w.createRepo("acme/widgets", fakehub.Files{"f": "x"})
		}, "main", roles.PROpened},
		"a rule is added":            {false, func(w *world) { w.repo.AddRuleset(fakehub.Ruleset{Rules: []string{"creation"}}) }, "creations being restricted", roles.Failed},
		"a branch gets in the way":   {false, func(w *world) { w.repo.ForcePush(admin, "paddock", "main") }, "refused by the remote", roles.Failed},
		"a permission is withdrawn":  {false, func(w *world) { w.hub.Grant("acme", "contents", fakehub.Read) }, "contents: write", roles.Failed},
		"the pull request is merged": {true, func(w *world) { w.repo.Merge(writer, 1) }, "the pull request was closed", roles.Cancelled},
		"the pull request is retargeted": {true, func(w *world) {
			w.repo.ForcePush(admin, "release", "main")
			w.repo.Retarget(1, "release")
		}, "release", roles.PRUpdated},
		"its branch is reset": {true, func(w *world) { w.repo.ForcePush(writer, "feature", "feature~") }, "the branch was reset", roles.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, fixer("echo x >x; "+pause))
			w.repo.Commit(writer, "main", "Add CI", fakehub.Files{ciWorkflow: plainWorkflow("push")})
			if c.onPull {
				w.repo.Commit(writer, "feature", "Begin", fakehub.Files{"begun": "x"})
				number, _ := w.openFeature(w.repo, fakehub.Files{"f": "x"})
				w.repo.Label(writer, number, "fix")
			} else {
				w.openLabelled("fix")
			}
			resume := w.paused()
			equal(t, "checks that hold up a deployment", len(w.repo.BlockingChecks("main")), 0)
			w.waitIdle() // The label's job looks at its subject once more.
			defer w.hub.PauseDeliveries()()
			c.change(w)
			branches := w.repo.Git("for-each-ref", "refs/heads")
			resume()

			session := w.finished(1)
			equal(t, "outcome", session.Outcome, c.outcome)
			if c.outcome == roles.PROpened || c.outcome == roles.PRUpdated {
				pull := w.repo.Pulls()[0]
				equal(t, "base", pull.Base, c.want)
				equal(t, "conclusion", w.checkOf(session.ID, pull.HeadSHA).Conclusion, "success")
				if !c.onPull {
					equal(t, "changes", w.repo.Git("diff", "--name-only", pull.Base+"..."+pull.Head), "x\n")
				}
				return
			}
			contains(t, w.mustPaddock("sessions", "show", session.ID), c.want, "They are kept")
			equal(t, "branches", w.repo.Git("for-each-ref", "refs/heads"), branches)
			for _, check := range w.repo.Checks() {
				equal(t, "a check is green", check.Conclusion == "success", false)
			}
		})
	}
}

func TestPullRequestChangesDuringAReview(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(w *world)
		// state is the review's, and is empty if GitHub takes none.
		state string
	}{
		"nothing":  {func(*world) {}, "APPROVED"},
		"a commit": {func(w *world) { w.repo.Commit(writer, "topic", "More", fakehub.Files{"b": "x"}) }, "COMMENTED"},
		"another base": {func(w *world) {
			w.repo.ForcePush(admin, "release", "main~")
			w.repo.Retarget(1, "release")
		}, "COMMENTED"},
		"a force-push": {func(w *world) {
			w.repo.ForcePush(writer, "topic", w.repo.Commit(writer, "again", "Amend", fakehub.Files{"b": "x"}))
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, "roles:\n"+role("judge", withTools+pause+`
				tool submit_review '{"verdict":"approve","body":"Fine.","comments":[{"path":"a.txt","line":1,"body":"A nit."}]}'`,
				"tools: [submit_review]", "approve: true"))
			w.repo.Label(writer, w.openPull(nil), "judge")
			resume, reviewed := w.paused(), w.repo.Head("topic")
			c.change(w)
			resume()
			equal(t, "outcome", w.finished(1).Outcome, roles.Approved)
			if c.state == "" {
				contains(t, w.waitComment(1).Body, "is of commit "+reviewed[:12], "Fine.", "A nit.")
			} else {
				equal(t, "state", w.repo.Pulls()[0].Reviews[0].State, c.state)
			}
			for _, check := range w.repo.Checks() {
				equal(t, "the commit of the check", check.HeadSHA, reviewed)
			}
		})
	}
}

func TestRulesetOnEveryBranchLeavesOnePullRequest(t *testing.T) {
	w := start(t, fixer("cat >prompt.txt; date +%N >>x"))
	w.repo.AddRuleset(fakehub.Ruleset{Rules: []string{"non_fast_forward", "deletion"}})
	w.repo.AddPrivateMember("maintainer", fakehub.Maintain)
	w.repo.OpenIssue("maintainer", "Title", "Please mend it.", "fix")
	w.finished(1)
	lacks(t, w.repo.Tree(issueBranch)["prompt.txt"].Content, `author="maintainer" standing="outsider"`)
	contains(t, w.repo.Tree(issueBranch)["prompt.txt"].Content, `author="maintainer" standing="member"`)
	w.repo.Label(writer, 2, "fix")
	equal(t, "outcome", w.finished(2).Outcome, roles.PRUpdated)
	equal(t, "pull requests", len(w.repo.Pulls()), 1)

	w.repo.AddRuleset(fakehub.Ruleset{Rules: []string{"creation"}})
	number := w.openLabelled("fix")
	equal(t, "outcome of a push that can never work", w.finished(3).Outcome, roles.Failed)
	contains(t, w.lastComment(number), "the agent was not started", "the rule creation")
	equal(t, "turns", w.turns(), 2)
}

func TestLagsHideNoRolesFileAndNoClose(t *testing.T) {
	w := start(t, fixer(`echo "It ran with ${WORD:-nothing}."; git ls-remote origin main; `+pause))
	w.createRepo("acme/.github", fakehub.Files{rolesFile: "roles: {fix: {env: {WORD: news}}}"})
	w.hub.SetLag(fakehub.Lag{REST: 3, Git: 2, Status: http.StatusNotFound, Labels: 3, Withdrawals: 3})
	number := w.repo.OpenIssue(writer, "Title", "", "fix")
	w.paused()
	w.repo.Close(writer, number)
	equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
	contains(t, w.firstLog(), "It ran with news.", "refs/heads/main")
}

func TestMergedWorkflowThatHasASecretMakesTheWorkWait(t *testing.T) {
	w := startWithFiles(t, fixer("echo x >x; "+pause), fakehub.Files{ciWorkflow: plainWorkflow("push")})
	number := w.openLabelled("fix")
	resume := w.paused()
	w.repo.Commit(writer, "main", "Give CI a secret", fakehub.Files{ciWorkflow: testsWithSecret("push")})
	resume()
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.NeedsHuman)
	equal(t, "branch", w.repo.Head(issueBranch), "")
	contains(t, w.lastComment(number), "Publish")

	w.repo.Press(writer, w.checkOf(session.ID, "").ID, report.PublishAction)
	w.waitFor("the pull request", func() bool { return len(w.repo.Pulls()) == 1 })
}
