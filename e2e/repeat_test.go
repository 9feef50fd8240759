package e2e

import (
	"net/http"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// The tests here have an impatient person, or a GitHub that has no room.

func TestButtonsAndCommandsAreSafeToRepeat(t *testing.T) {
	w := start(t, fixer("test ! -e x || { "+pause+"; }; echo x >x", "publish: on-approval"))
	number := w.openLabelled("fix")
	id := w.finished(1).ID
	check := w.checkOf(id, "").ID
	release := w.hub.PauseDeliveries()
	for range 3 {
		w.repo.Press(writer, check, report.PublishAction)
	}
	release()
	w.waitIdle()
	w.wantOneResult(number)

	w.repo.Rerun(writer, check)
	w.paused()
	w.repo.Rerun(writer, check)
	w.mustPaddock("sessions", "rerun", id)
	w.waitIdle()
	second := w.sessions()[0].ID
	w.mustPaddock("sessions", "cancel", second)
	w.waitRecord("its end", func(s record.Session) bool { return s.State == record.Finished })
	w.mustPaddock("sessions", "cancel", second)
	w.waitIdle()
	equal(t, "sessions", w.history(), "fix pr-opened, fix cancelled")
	contains(t, w.refused("sessions", "cancel", id), "already ended")
}

func TestSessionIsCancelledUntilItsPushBegins(t *testing.T) {
	for reason, cancel := range map[string]func(w *world){
		"the operator cancelled it": func(w *world) { w.mustPaddock("sessions", "cancel", w.sessions()[0].ID) },
		"the issue was closed": func(w *world) {
			w.repo.Close(writer, 1)
			w.waitRecord("the cancel", func(s record.Session) bool { return s.CancelReason != "" })
		},
	} {
		t.Run(reason, func(t *testing.T) {
			w := start(t, fixer("echo x >x"))
			number, release := w.holdBeforePush()
			cancel(w)
			release()
			equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
			contains(t, w.lastComment(number), reason, "They are kept")
			equal(t, "branch", w.repo.Head(issueBranch), "")
		})
	}
}

func TestReviewThatMeetsARateLimitIsSentLater(t *testing.T) {
	w := start(t, "roles:\n"+role("judge", reviewScript, "tools: [submit_review]")+role("mute", "true", "tools: [submit_review]"))
	w.hub.Inject(fakehub.Fault{Method: http.MethodPost, Path: "/reviews$", Times: 1, Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"1"}}})
	number := w.openPull(nil)
	w.repo.Label(writer, number, "judge")
	contains(t, w.transcript(1), "Stored")
	equal(t, "outcome", w.sessions()[0].Outcome, roles.ChangesRequested)
	reviews := w.repo.Pulls()[0].Reviews
	if len(reviews) != 1 || len(reviews[0].Comments) != 2 {
		t.Errorf("got the reviews %+v, want one with its remarks on their lines", reviews)
	}

	w.repo.Label(writer, number, "mute")
	equal(t, "the conclusion without a verdict", w.checkOf(w.finished(2).ID, "").Conclusion, "failure")
}

func TestTriggerThatGitHubRefusesDoesNotWaitForALaterSession(t *testing.T) {
	w := start(t, fixer("cat", "triggers: [{comment: /fix}]"))
	number := w.repo.OpenIssue(writer, "Title", "")
	w.hub.Inject(fakehub.Fault{Method: http.MethodGet, Path: "/issues/1$", Times: 1, Status: http.StatusForbidden})
	w.repo.Comment(writer, number, "/fix first")
	w.waitIdle()
	waiting, err := w.openStore().Triggers.Waiting(t.Context(), w.repo.ID(), number)
	w.must(err)
	equal(t, "refusals", w.hub.FaultCount(), 1)
	equal(t, "sessions", len(w.sessions()), 0)
	equal(t, "triggers left waiting", len(waiting), 0)
}
