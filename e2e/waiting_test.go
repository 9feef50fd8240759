package e2e

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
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
	for _, number := range []int{gone, plain, loose} {
		w.waitQueued(w.repo, number)
	}
	w.waitQueued(other, 1)
	_ = service.signal(syscall.SIGKILL)

	w.repo.Commit(admin, "main", "Change a role", fakehub.Files{rolesFile: "roles: {plain: {env: {WORD: news}}}"})
	w.configure(setup{yaml: "repositories: {acme/other: {enrolled: false}}\nroles:\n" + role("busy", "true") + role("plain", ran) + role("loose", ran)})
	w.spawn()
	w.finished(5)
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
			if session, err := db.Sessions.Get(ctx, id); err == nil && session.Run.Outcome == roles.Done {
				_, _ = db.Sessions.Cancel(ctx, id, "somebody thought better of it")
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
	w.hub.Advance(time.Second)
	w.repo.Comment(writer, number, "/fix")
	check := w.checkOf(w.finished(1).ID, head)
	fork.Commit("stranger", "feature", "Swap", fakehub.Files{"feature.txt": "swapped\n"})
	w.repo.Rerun(writer, check.ID)
	w.finished(2)
	contains(t, w.lastComment(number), "the reviewed code")

	w.hub.Advance(time.Second)
	w.repo.Comment(writer, number, "/fix")
	w.finished(3)
	contains(t, w.lastComment(number), "swapped")

	// The mirror still has the first commit when GitHub has purged it.
	w.repo.Git("update-ref", "refs/pull/"+strconv.Itoa(number)+"/head", "main")
	w.repo.Git("gc", "--quiet", "--prune=now")
	w.mustPaddock("sessions", "rerun", check.ExternalID)
	contains(t, w.mustPaddock("sessions", "show", w.finished(4).ID), "GitHub no longer has commit "+head[:12])
}

func TestButtonOnAClosedPullRequestSaysWhyItDoesNothing(t *testing.T) {
	w := start(t, fixer("echo x >x", "publish: on-approval"))
	number, head := w.openFeature(w.repo, fakehub.Files{"f": "x"})
	w.repo.Label(writer, number, "fix")
	check := w.checkOf(w.finished(1).ID, head)
	w.repo.Close(writer, number)
	w.repo.Press(writer, check.ID, report.PublishAction)
	w.waitFor("an answer", func() bool { return len(w.repo.Issue(number).Comments) == 2 || w.repo.Head("feature") != head })
	contains(t, w.lastComment(number), "the pull request is closed; reopen it")
	if w.repo.Head("feature") != head {
		t.Fatal("the work was pushed to a closed pull request")
	}

	w.repo.Reopen(writer, number)
	w.repo.Press(writer, check.ID, report.PublishAction)
	w.waitFor("the push", func() bool { return w.repo.Head("feature") != head })
}

func TestWorkspaceOutlivesAMirrorThatCannotBeOpened(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: quickRetries + fixer("echo begun >work.txt; "+pause)})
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

func TestBranchThatAnEarlierSessionPushedGetsItsPullRequest(t *testing.T) {
	w := start(t, fixer("test -e x || { echo x >x; git add x; git commit -qm X; git push -q origin HEAD; exit 1; }"))
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
	w.repo.Label(writer, number, "fix")
	if got := w.finished(2).Outcome; got != roles.PROpened {
		t.Fatalf("got %s, want the pull request", got)
	}
	lacks(t, w.lastComment(number), "no change")

	w.repo.Close(writer, 2)
	w.repo.Label(writer, number, "fix")
	equal(t, "outcome once a person has closed it", w.finished(3).Outcome, roles.Done)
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

func TestCIWakesAPullRequestThatTheOperatorsRerunOpened(t *testing.T) {
	w := start(t, fixer("cat >>prompt.txt; test -e ready", wakes))
	w.openLabelled("fix")
	first := w.finished(1)
	w.repo.Commit(writer, "main", "Make ready", fakehub.Files{"ready": "x"})
	w.mustPaddock("sessions", "rerun", first.ID)
	equal(t, "outcome", w.finished(2).Outcome, roles.PROpened)
	w.repo.RunCI(issueBranch, fakehub.Job{Name: "unit", Conclusion: "failure"})
	equal(t, "outcome after CI", w.finished(3).Outcome, roles.PRUpdated)
}

func TestSigningGoesOnWhereTheRateLimitStoppedIt(t *testing.T) {
	t.Parallel()
	const script = `for i in 1 2 3 4 5 6 7 8; do printf "\000$i" >blob$i; done; git add .; git commit -qm Blobs
		for i in 1 2 3 4; do echo $i >text; git add .; git commit -qm Text; done`
	w := newWorld(t, setup{yaml: fixer(script, "sign: true")})
	// Signing takes 18 writes, and the session eight more.
	w.hub.Inject(fakehub.Fault{
		Method: http.MethodPost, Path: "/git/", Chance: 0.25, Seed: 1, Times: 5,
		Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}},
	})
	w.serve()
	w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "the head is verified", w.repo.Verified(w.repo.Head(issueBranch)), true)
	equal(t, "files", len(w.repo.Tree(issueBranch)), 10)
	if w.hub.FaultCount() == 0 || w.hub.Writes() > 18+8+w.hub.FaultCount() {
		t.Errorf("made %d writes over %d limits, want each once", w.hub.Writes(), w.hub.FaultCount())
	}
}
