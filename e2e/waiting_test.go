package e2e

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fakehub"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// The tests here change something between a request and what comes of it.

func TestQueuedSessionMeetsTheRulesThatHoldWhenItStarts(t *testing.T) {
	t.Parallel()
	const ran = `echo "It ran with ${MODEL_KEY:+a key and }${WORD:-nothing}."`
	w := newWorld(t, setup{yaml: "workers: 1\nroles:\n" + role("busy", pause) + role("gone", ran) + role("plain", ran) +
		role("loose", ran, "sandbox: {mode: none}", "credentials: [MODEL_KEY]")})
	other := w.createRepo("acme/other", fakehub.Files{"f": "x"})
	service := w.spawn()
	w.openLabelled("busy")
	w.paused()
	gone, plain, loose := w.openLabelled("gone"), w.openLabelled("plain"), w.openLabelled("loose")
	other.OpenIssue(writer, "Title", "", "plain")
	w.waitFor("the queued checks", func() bool { return len(w.repo.Checks())+len(other.Checks()) == 5 })
	_ = service.signal(syscall.SIGKILL)

	w.repo.Commit(admin, "main", "Change a role", fakehub.Files{rolesFile: "roles: {plain: {env: {WORD: news}}}"})
	w.configure(setup{yaml: "repositories: {acme/other: {enrolled: false}}\nroles:\n" + role("busy", "true") + role("plain", ran) + role("loose", ran)})
	w.spawn()
	w.waitLog("session finished", 5)
	contains(t, w.lastComment(gone), "the role has been removed or disabled")
	contains(t, w.lastComment(plain), "It ran with news.")
	contains(t, w.lastComment(loose), "It ran with nothing.")
	contains(t, other.Issue(1).Comments[0].Body, "no longer serves")
	lacks(t, w.lastComment(gone)+other.Issue(1).Comments[0].Body, "It ran")
	for _, session := range w.sessions() {
		equal(t, "the mode of "+session.Role, session.Mode, sandbox.Claude)
	}
}

func TestCancelAfterTheAgentHasEndedStillKeepsItsWorkBack(t *testing.T) {
	w := start(t, fixer("echo x >x; "+pause))
	number := w.openLabelled("fix")
	resume := w.paused()
	db, err := store.Open(t.Context(), w.dataDir(), "")
	w.must(err)
	defer db.Close()
	id := w.sessions()[0].ID
	w.hub.Inject(fakehub.Fault{
		Method: http.MethodDelete, Path: "/installation/token$", Status: http.StatusNoContent, LoseReply: true,
		Meanwhile: func(ctx context.Context) {
			if session, err := db.Session(ctx, id); err == nil && session.Run.Outcome == roles.Done {
				_, _ = db.Cancel(ctx, id, "somebody thought better of it")
			}
		},
	})
	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
	contains(t, w.lastComment(number), "somebody thought better of it", "They are kept")
	equal(t, "branch", w.repo.Head(issueBranch), "")
}

func TestRerunOfACommandOnAForkKeepsItsCommit(t *testing.T) {
	w := start(t, fixer("cat feature.txt", "triggers: [{comment: /fix}]"))
	fork := w.repo.Fork("stranger")
	number, head := w.openFeature(fork, fakehub.Files{"feature.txt": "the reviewed code\n"})
	w.repo.Comment(writer, number, "/fix")
	check := w.checkOf(w.finished(1).ID, head)
	fork.Commit("stranger", "feature", "Swap", fakehub.Files{"feature.txt": "swapped\n"})
	w.repo.Rerun(writer, check.ID)
	w.finished(2)
	contains(t, w.lastComment(number), "the reviewed code")

	w.repo.Comment(writer, number, "/fix")
	w.finished(3)
	contains(t, w.lastComment(number), "swapped")
}

func TestWorkspaceOutlivesAMirrorThatCannotBeOpened(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo begun >work.txt; " + pause)})
	service := w.spawn()
	number := w.openLabelled("fix")
	w.paused()
	_ = service.signal(syscall.SIGKILL)
	mirrors := filepath.Join(w.dataDir(), "mirrors")
	w.must(os.RemoveAll(mirrors))
	w.must(os.WriteFile(mirrors, nil, 0o600))
	w.spawn()
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Failed)
	contains(t, w.lastComment(number), "mirror could not be opened", "the workspace is kept")
}

func TestProtectedHeadGetsTheTrueConclusion(t *testing.T) {
	w := start(t, fixer("false"))
	number, head := w.openFeature(w.repo, fakehub.Files{"f": "x"})
	w.repo.Protect("feature")
	w.repo.Label(writer, number, "fix")
	equal(t, "conclusion", w.checkOf(w.finished(1).ID, head).Conclusion, "failure")

	main := w.repo.Commit(writer, "main", "Go on", fakehub.Files{"g": "x"})
	w.repo.Label(writer, w.repo.OpenPull(writer, fakehub.NewPull{Title: "Catch up", Head: "main", Base: "feature"}), "fix")
	equal(t, "conclusion on the default branch", w.checkOf(w.finished(2).ID, main).Conclusion, "neutral")
}
