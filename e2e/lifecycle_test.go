package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

func TestSessionIsCancelled(t *testing.T) {
	for name, c := range map[string]struct {
		cancel func(w *world, number int)
		reason string
	}{
		"by removing its label": {func(w *world, n int) { w.repo.Unlabel(writer, n, "fix") }, "the label fix was removed"},
		"by closing its issue":  {func(w *world, n int) { w.repo.Close(writer, n) }, "the issue was closed"},
		"by the operator":       {func(w *world, _ int) { w.mustPaddock("sessions", "cancel", w.sessions()[0].ID) }, "the operator cancelled it"},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, fixer("echo begun >work.txt; "+pause))
			number := w.openLabelled("fix")
			w.paused()
			c.cancel(w, number)
			equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
			contains(t, w.lastComment(number), c.reason, "They are kept")
			equal(t, "pull requests", len(w.repo.Pulls()), 0)
		})
	}
}

func TestLateEventsAreJudgedByTheLiveState(t *testing.T) {
	w := start(t, fixer(pause))
	release := w.hub.PauseDeliveries()
	withdrawn := w.openLabelled("fix")
	w.hub.Advance(time.Second) // Within one second, a state cannot be told from a replica that is behind.
	w.repo.Unlabel(writer, withdrawn, "fix")
	release()
	w.wantIgnored(0, "trigger withdrawn")

	number := w.openLabelled("fix")
	resume := w.paused()
	w.waitIdle() // The label's job looks at the issue once more.
	release = w.hub.PauseDeliveries()
	w.repo.Close(writer, number)
	w.hub.Advance(time.Second)
	w.repo.Reopen(writer, number)
	release()
	w.waitIdle()
	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
}

func TestSessionWaitsForAWorkerAsQueued(t *testing.T) {
	w := start(t, "workers: 1\n"+fixer(pause)+role("quick", "true"))
	w.openLabelled("fix")
	resume := w.paused()
	pull, head := w.openFeature(w.repo, fakehub.Files{"f": "x"})
	w.repo.Label(writer, pull, "quick")
	w.waitFor("the pull request's check", func() bool { return len(w.repo.Checks()) == 1 })
	queued := w.sessions()[0]
	equal(t, "state", queued.State, record.Queued)

	dropped := w.openLabelled("quick")
	w.waitQueued(w.repo, dropped)
	equal(t, "checks that hold up a deployment", len(w.repo.BlockingChecks("main")), 0)
	w.repo.Close(writer, dropped)
	equal(t, "the cancelled session's statuses", strings.Join(w.checkOf(w.waitFinished(1)[0].ID, "").History, ","), "completed")
	equal(t, "its comments", len(w.repo.Issue(dropped).Comments), 1)

	resume()
	w.finished(3)
	equal(t, "statuses", strings.Join(w.checkOf(queued.ID, head).History, ","), "queued,in_progress,completed")
}

func TestTimeoutEndsAnAgentThatLeftADaemonHoldingItsOutput(t *testing.T) {
	w := start(t, fixer(`setsid sh -c 'echo "The daemon runs in $PWD."; exec sleep 600' & sleep 600`, "timeout: 3s"))
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.TimedOut)
	contains(t, w.lastComment(number), "stopped after 3s")
	contains(t, w.firstLog(), "The daemon runs in "+w.dataDir())
	w.waitForNoProcesses()
}

func TestTokenIsRenewedWhenASessionOutlivesIt(t *testing.T) {
	w := start(t, fixer(pause+"; git ls-remote origin main"))
	// A token with so little left is replaced at its next use, as an hour's is near its end.
	w.hub.SetTokenLifetime(4 * time.Minute)
	number := w.openLabelled("fix")
	resume := w.paused()
	w.hub.Advance(5 * time.Minute)
	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.Done)
	contains(t, w.lastComment(number), "refs/heads/main")
}

func TestOperatorRerunsASession(t *testing.T) {
	w := start(t, fixer("echo run >>runs.txt"))
	w.openLabelled("fix")
	w.mustPaddock("sessions", "rerun", w.finished(1).ID)
	equal(t, "outcome", w.finished(2).Outcome, roles.PRUpdated)
	if _, err := w.paddock("sessions", "rerun", "nosuch"); err == nil || !strings.Contains(err.Error(), "no such session") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestInterruptedAgentIsRetriedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo begun >work.txt; " + pause)})
	service := w.spawn()
	number := w.openLabelled("fix")
	for launch := 1; launch <= 2; launch++ {
		w.waitTurns(launch)
		w.paused()
		_ = service.signal(syscall.SIGKILL)
		service = w.spawn()
	}
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Failed)
	equal(t, "turns", w.turns(), 2)
	equal(t, "comments", len(w.repo.Issue(number).Comments), 1)
	equal(t, "check runs", len(w.repo.Checks()), 1)
	contains(t, w.lastComment(number), "stopped twice", "They are kept")
	contains(t, w.checkOf(session.ID, "").Summary, "not revoked")
	w.must(service.signal(syscall.SIGTERM))
}
