package e2e

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

func TestARoleInAForbiddenModeRunsByNoWayIn(t *testing.T) {
	t.Parallel()
	const reason = "has mode none, and the operator allows only mode claude in this repository"
	w := newWorld(t, setup{yaml: "workers: 1\nrepositories: {acme/widgets: {modes: [claude, none]}}\nroles:\n" +
		role("first", pause, "next: {done: loose}") + role("loose", "true", "sandbox: {mode: none}")})
	service := w.spawn()
	told := func(number int) {
		t.Helper()
		w.waitIdle()
		contains(t, w.lastComment(number), "did not start `loose`", reason, "overrides: {loose: {sandbox: {mode: claude}}}")
	}
	ran := w.openLabelled("loose")
	allowed := w.finished(1)
	equal(t, "while the mode is allowed", allowed.Outcome, roles.Done)

	handedOff := w.openLabelled("first")
	resume := w.paused()
	queued := w.openLabelled("loose")
	w.waitQueued(w.repo, queued)
	w.rewrite("[claude, none]", "[claude]")
	w.reload(service, `"reloaded"`)
	resume()
	for _, s := range w.waitFinished(3) {
		if s.Number == queued {
			equal(t, "queued before the reload", s.Outcome, roles.Cancelled)
			contains(t, w.mustPaddock("sessions", "show", s.ID), reason)
		}
	}
	told(handedOff)

	w.repo.Rerun(writer, w.checkOf(allowed.ID, "").ID)
	told(ran)
	told(w.openLabelled("loose"))
	equal(t, "turns", w.turns(), 2)

	for _, args := range [][]string{
		{"exec", "--repo", "acme/widgets", "--role", "loose", "--", "true"},
		{"explain", "--repo", "acme/widgets", "loose"},
	} {
		if _, err := w.paddock(args...); err == nil {
			t.Errorf("%v ran", args)
		} else {
			contains(t, err.Error(), reason)
		}
	}
}

func TestAForbiddenWakeUpIsAnsweredOnce(t *testing.T) {
	w := start(t, "ceiling: {modes: [box]}\nrepositories: {acme/widgets: {modes: [claude]}}\n"+fixer("echo x >x", wakes))
	w.openLabelled("fix")
	w.finished(1)
	before := len(w.repo.Issue(2).Comments)
	w.repo.Commit(writer, "main", "Change the mode", fakehub.Files{rolesFile: "roles: {fix: {sandbox: {mode: box}}}"})
	for range 2 {
		w.repo.Review(writer, 2, "REQUEST_CHANGES", "Needs work.")
		w.wantIgnored(1, "the role fix has mode box")
	}
	equal(t, "new comments", len(w.repo.Issue(2).Comments)-before, 1)
	contains(t, w.lastComment(2), "set its sandbox.mode to claude in .github/paddock.yml")
}
