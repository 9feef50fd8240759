package e2e

import (
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/roles"
)

// The tests here change the operator's settings by a restart, in the middle of a session.

// restartWith stops the service while the agent is at work, and starts it again after a change.
func restartWith(t *testing.T, change func(*world), settings ...string) *world {
	t.Helper()
	t.Parallel()
	w := newWorld(t, setup{yaml: "drain: 1ms\n" + fixer(`echo turn >>turns; grep -q restarted || { `+pause+`; }`, settings...)})
	service := w.spawn()
	w.openLabelled("fix")
	w.paused()
	w.must(service.signal(syscall.SIGTERM))
	change(w)
	w.spawn()
	return w
}

func TestWorkOfARoleThatMayNoLongerPushIsOnlyKept(t *testing.T) {
	w := restartWith(t, func(w *world) { w.rewrite("contents: write", "contents: read") })
	equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
	contains(t, w.lastComment(1), "the role may no longer push", "They are kept")
	equal(t, "branch", w.repo.Head(issueBranch), "")
}

func TestANewAppKeyHoldsUpOnlyAnAgentThatHadARealToken(t *testing.T) {
	replaceKey := func(w *world) { w.must(w.hub.ReplaceKey()) }
	t.Run("claude", func(t *testing.T) {
		w := restartWith(t, replaceKey)
		equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
		equal(t, "turns", w.file("turns"), "turn\nturn\n")
	})
	t.Run("none", func(t *testing.T) {
		w := restartWith(t, replaceKey, "sandbox: {mode: none}")
		equal(t, "outcome", w.finished(1).Outcome, roles.Failed)
		contains(t, w.lastComment(1), "key has changed", "They are kept")
	})
}
