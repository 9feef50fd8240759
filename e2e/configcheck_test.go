package e2e

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/jobs/configcheck"
)

func allowing(hosts string) fakehub.Files {
	return fakehub.Files{rolesFile: "roles:\n  fix:\n    sandbox:\n      network: {allow: [" + hosts + "]}\n"}
}

func startConfigWorld(t *testing.T, github string) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t, setup{
		github: github, files: allowing("a.example"),
		yaml: "ceiling: {hosts: [a.example, b.example, c.example]}\n" + fixer("true"),
	})
	w.serve()
	return w
}

// nthCheck waits for the repository's nth check run.
func (w *world) nthCheck(n int) fakehub.Check {
	w.tb.Helper()
	w.waitFor("a check run", func() bool { return len(w.repo.Checks()) >= n })
	return w.repo.Checks()[n-1]
}

func TestChangeToTheRolesIsChecked(t *testing.T) {
	for name, c := range map[string]struct {
		files            fakehub.Files
		conclusion, says string
		annotatedLine    int
	}{
		"narrower":         {allowing(""), "success", "narrower", 0},
		"deleted":          {fakehub.Files{rolesFile: fakehub.Deleted}, "success", "narrower", 0},
		"wider":            {allowing("a.example, b.example"), "action_required", "wider", 0},
		"over the ceiling": {allowing("z.example"), "failure", "ceiling.hosts", 4},
		"invalid":          {fakehub.Files{rolesFile: "roles:\n  fix:\n    timeout: soon\n"}, "failure", "soon", 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := startConfigWorld(t, "")
			_, head := w.openFeature(w.repo.Fork("stranger"), c.files)
			check := w.nthCheck(1)
			equal(t, "check", check.Name+" on "+check.HeadSHA, "paddock / config on "+head)
			equal(t, "conclusion", check.Conclusion, c.conclusion)
			contains(t, check.Summary, c.says)
			if c.annotatedLine > 0 {
				equal(t, "annotated line", check.Annotations[0].StartLine, c.annotatedLine)
			}
		})
	}
}

func TestApprovalIsAnAdminsAndForOneCommit(t *testing.T) {
	w := startConfigWorld(t, "")
	w.openFeature(w.repo, allowing("a.example, b.example"))
	w.repo.Press(writer, w.nthCheck(1).ID, configcheck.ApproveButton)
	refused := w.nthCheck(2)
	equal(t, "after a writer's press", refused.Conclusion, "action_required")
	contains(t, refused.Summary, "`writer` pressed it, but is not an admin")

	w.repo.Press(admin, refused.ID, configcheck.ApproveButton)
	approved := w.nthCheck(3)
	equal(t, "after an admin's press", approved.Conclusion, "success")
	contains(t, approved.Title, "approved by admin")
	w.repo.Rerun(writer, approved.ID)
	equal(t, "after a re-run", w.nthCheck(4).Conclusion, "success")

	w.repo.Commit(writer, "feature", "More", fakehub.Files{"other.txt": "x"})
	next := w.nthCheck(5)
	equal(t, "on the next commit", next.Conclusion, "action_required")

	// What the admin was shown is no longer the change.
	w.repo.Commit(admin, "main", "Narrow", allowing(""))
	w.repo.Press(admin, next.ID, configcheck.ApproveButton)
	equal(t, "after the base moved", w.nthCheck(6).Conclusion, "action_required")
}

func TestOtherPullRequestsAreCheckedOnlyOnRequest(t *testing.T) {
	t.Run("changed", func(t *testing.T) {
		w := startConfigWorld(t, "")
		w.repo.Commit(writer, "feature", "Begin", fakehub.Files{"f": "x"})
		w.repo.Commit(admin, "main", "Narrow", allowing(""))
		w.openFeature(w.repo, fakehub.Files{"g": "x"})
		w.wantIgnored(0, "the roles file is untouched")
		equal(t, "check runs", len(w.repo.Checks()), 0)
	})
	t.Run("always", func(t *testing.T) {
		w := startConfigWorld(t, "config_check: always")
		w.openFeature(w.repo, fakehub.Files{"f": "x"})
		equal(t, "conclusion", w.nthCheck(1).Conclusion, "success")
	})
}

func TestMergeQueueKeepsAnApprovalAndGrantsNone(t *testing.T) {
	w := startConfigWorld(t, "config_check: always")
	wider, _ := w.openFeature(w.repo, allowing("a.example, b.example"))
	waiting := w.nthCheck(1)
	w.repo.Commit(writer, "other", "Something else", fakehub.Files{"f": "x"})
	other := w.repo.OpenPull(writer, fakehub.NewPull{Title: "Something else", Head: "other"})
	w.nthCheck(2)
	enqueue := func(number int) fakehub.Check {
		n := len(w.repo.Checks())
		commit := w.repo.Enqueue(writer, number)
		check := w.nthCheck(n + 1)
		equal(t, "commit", check.HeadSHA, commit)
		return check
	}

	unapproved := enqueue(wider)
	equal(t, "before the approval", unapproved.Conclusion, "action_required")
	contains(t, unapproved.Title, "needs an admin's approval")
	w.repo.Dequeue()

	w.repo.Press(admin, waiting.ID, configcheck.ApproveButton)
	w.nthCheck(4)
	w.repo.Commit(admin, "main", "Move on", fakehub.Files{"g": "x"})
	approved := enqueue(wider)
	equal(t, "after the approval", approved.Conclusion, "success")
	contains(t, approved.Title, "approved by admin")
	equal(t, "behind it", enqueue(other).Title, "No role changes")
	w.repo.Dequeue()

	w.repo.Commit(admin, "main", "Change the roles", fakehub.Files{rolesFile: "roles:\n  fix:\n    prompt: Be brief.\n    sandbox:\n      network: {allow: [a.example]}\n"})
	equal(t, "after the roles moved beneath it", enqueue(wider).Conclusion, "action_required")
}

// buildsOn allows builds on an engine that is not there.
func buildsOn(t *testing.T) string {
	return "docker: {build: true, host: 'unix://" + t.TempDir() + "/s'}\n"
}

func TestChangeToAnImagesDefinitionIsChecked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		files: fakehub.Files{definitionFile: definitionOf("debian", "true")},
		yaml:  buildsOn(t) + "ceiling: {images: [debian]}\n" + fixer("true", "sandbox: {mode: container, build: env}"),
	})
	w.serve()
	w.openFeature(w.repo, fakehub.Files{definitionFile: definitionOf("debian", "make tools")})
	wider := w.nthCheck(1)
	equal(t, "another command", wider.Conclusion, "action_required")
	contains(t, wider.Summary, "widens `fix`", "make tools")
	w.repo.Press(admin, wider.ID, configcheck.ApproveButton)
	equal(t, "after an admin's press", w.nthCheck(2).Conclusion, "success")

	for i, c := range []struct{ definition, conclusion, says string }{
		{definitionOf("debian", "true") + "\n\n", "success", "leaves every role as it is"},
		{`{"base_image": "debian", "env": ["ANTHROPIC_MODEL=large"]}`, "failure", "only the operator may set"},
		{definitionOf("ubuntu", "true"), "failure", "ceiling.images"},
		{fakehub.Deleted, "failure", "is deleted"},
	} {
		w.repo.Commit(writer, "feature", "Again", fakehub.Files{definitionFile: c.definition})
		check := w.nthCheck(3 + i)
		equal(t, c.says, check.Conclusion, c.conclusion)
		contains(t, check.Summary, c.says)
		if c.conclusion == "failure" {
			equal(t, "annotated file", check.Annotations[0].Path, definitionFile)
		}
	}
}

func TestTheDefinitionIsShownWhenARoleIsPointedAtIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		files: fakehub.Files{definitionFile: definitionOf("debian", "merged while unused")},
		yaml:  buildsOn(t) + "ceiling: {images: [debian], build: true, modes: [container]}\n" + fixer("true"),
	})
	w.serve()
	w.openFeature(w.repo, fakehub.Files{rolesFile: "roles:\n  fix:\n    sandbox: {mode: container, build: env}\n"})
	contains(t, w.nthCheck(1).Summary, "widens `fix`", "merged while unused")
}
