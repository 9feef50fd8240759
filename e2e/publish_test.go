package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

func TestLostRepliesCreateNothingTwice(t *testing.T) {
	w := start(t, fixer("echo x >x"))
	w.hub.SetLag(fakehub.Lag{}) // A write whose reply is lost must have been taken.
	for _, path := range []string{"/pulls$", "/issues/1/comments$", "/issues/2/comments$", "/check-runs$", "git-receive-pack$"} {
		w.hub.Inject(fakehub.Fault{Method: http.MethodPost, Path: path, Times: 1, Status: http.StatusBadGateway, LoseReply: true})
	}
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "faults met", w.hub.FaultCount(), 5)
	equal(t, "pull requests", len(w.repo.Pulls()), 1)
	equal(t, "status comments", len(w.repo.Issue(number).Comments), 1)
	equal(t, "result comments", len(w.repo.Pulls()[0].Comments), 1)
	equal(t, "check runs", len(w.repo.Checks()), 1)
	equal(t, "turns", w.turns(), 1)
}

func TestOneFailedOutputDoesNotCancelTheOthers(t *testing.T) {
	w := start(t, fixer("echo x >x"))
	w.hub.Grant("acme", "checks", fakehub.None)
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	contains(t, w.lastComment(number), "The check run could not be written", "checks: write")
	equal(t, "labels", len(w.repo.Issue(number).Labels), 0)
}

func TestDeletedStatusCommentIsWrittenAgain(t *testing.T) {
	w := start(t, fixer(pause+"; echo Finished."))
	number := w.openLabelled("fix")
	resume := w.paused()
	w.repo.DeleteComment(admin, number, w.waitComment(number).ID)
	resume()
	w.finished(1)
	contains(t, w.lastComment(number), "Finished.")
}

func TestRefusedWorkIsKeptExportedAndPublishedLater(t *testing.T) {
	w := start(t, fixer("echo kept >work.txt"))
	w.repo.RejectPushes("the freeze is on")
	number := w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Failed)
	contains(t, w.lastComment(number), "the freeze is on", "paddock sessions export "+session.ID)

	w.mustPaddock("sessions", "export", session.ID, "-o", "work.bundle")
	script := `git clone -q "$0" clone; cd clone; git fetch -q ../work.bundle HEAD; git show FETCH_HEAD:work.txt`
	read := exec.Command("sh", "-ec", script, strings.TrimSpace(w.repo.Git("rev-parse", "--absolute-git-dir")))
	read.Dir, read.Env = w.dir, w.hub.GitEnv()
	out, err := read.CombinedOutput()
	w.must(err)
	equal(t, "the bundle's file", string(out), "kept\n")

	if _, err := w.paddock("sessions", "publish", session.ID); err == nil || !strings.Contains(err.Error(), "the freeze is on") {
		t.Errorf("got %v, want the refusal", err)
	}
	w.repo.RejectPushes("")
	contains(t, w.mustPaddock("sessions", "publish", session.ID), "/pull/2")
	equal(t, "outcome", w.sessions()[0].Outcome, roles.PROpened)
	equal(t, "comments", len(w.repo.Issue(number).Comments), 1)
	lacks(t, w.lastComment(number), "freeze")
}

func TestWorkIsHeldBack(t *testing.T) {
	for name, c := range map[string]struct {
		script   string
		settings []string
		held     string
	}{
		"for agent configuration": {script: "mkdir .claude; echo {} >.claude/settings.json", held: ".claude/settings.json"},
		"for a real token":        {script: `echo "$GH_TOKEN" >leak.txt`, settings: []string{"sandbox: {mode: none}"}, held: "leak.txt"},
		"unless it is exempt":     {script: "echo {} >.mcp.json", settings: []string{"exempt_paths: [.mcp.json]"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, fixer(c.script, c.settings...))
			number := w.openLabelled("fix")
			session := w.finished(1)
			if c.held == "" {
				equal(t, "outcome", session.Outcome, roles.PROpened)
				return
			}
			equal(t, "outcome", session.Outcome, roles.NeedsHuman)
			contains(t, w.lastComment(number), "held back", c.held)
			if _, err := w.paddock("sessions", "publish", session.ID); err == nil || !strings.Contains(err.Error(), "held back") {
				t.Errorf("got %v, want a refusal", err)
			}
			equal(t, "branch", w.repo.Head(issueBranch), "")
		})
	}
}

func TestSandboxMovesItsOwnBranchAndNoOther(t *testing.T) {
	w := start(t, fixer(`echo one >f; git add f; git commit -qm One; git push -q origin HEAD
		git push -q origin HEAD:main 2>&1 || true
		echo two >f; git commit -qa --amend -m Two`))
	base := w.repo.Head("main")
	w.openLabelled("fix")
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.PROpened)
	equal(t, "file", w.repo.Tree(issueBranch)["f"].Content, "two\n")
	equal(t, "the default branch", w.repo.Head("main"), base)
	contains(t, w.checkOf(session.ID, "").Summary, "Refused", "refs/heads/main")
}

func TestSandboxCannotReadTheServicesFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{})
	keyDir, canary := filepath.Dir(w.hub.KeyFile()), filepath.Join(w.dir, "canary")
	w.must(os.WriteFile(canary, []byte("x"), 0o644))
	script := `for f in ` + canary + " " + w.configPath() + " " + w.hub.KeyFile() + " " + filepath.Join(w.dataDir(), "paddock.db") + `; do
		if [ -n "$(head -c 1 "$f" 2>/dev/null)" ]; then echo "read ${f##*/}"; fi; done; echo "key $MODEL_KEY" | tr a-z A-Z`
	w.configure(setup{yaml: fixer(script, "credentials: [MODEL_KEY]", "sandbox: {filesystem: {read: [/, "+w.dir+", "+keyDir+"]}}")})
	w.serve()
	number := w.openLabelled("fix")
	w.finished(1)
	contains(t, w.lastComment(number), "read canary", "KEY ")
	lacks(t, w.lastComment(number), "read paddock", "read "+filepath.Base(w.hub.KeyFile()), strings.ToUpper(modelKey))
}
