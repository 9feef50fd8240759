package e2e

import (
	"context"
	"net/http"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

// Paddock asks GitHub early, to save round trips. In the tests here the answer changes before it is used.

func TestIssueThatIsClosedWhileTheRolesAreReadIsNotWorkedOn(t *testing.T) {
	w := start(t, fixer(pause))
	w.hub.SetLag(fakehub.Lag{})
	w.hub.PauseDeliveries() // so the close's own event cannot help
	// The issue is read beside the first try at the file.
	w.hub.Inject(fakehub.Fault{Path: "widgets/contents/.github/paddock.yml$", Times: 1, Status: http.StatusBadGateway})
	w.hub.Inject(fakehub.Fault{Path: "widgets/contents/.github/paddock.yml$", Times: 1, Status: http.StatusBadGateway, Meanwhile: func(context.Context) {
		w.repo.Close(writer, 1)
	}})
	w.deliverFix()
	w.waitJobs(1, "kind = 'dispatch' AND state = 'completed'")
	if len(w.sessions()) > 0 {
		equal(t, "outcome", w.finished(1).Outcome, roles.Cancelled)
	}
}

func TestPullRequestThatSomebodyOpensAfterThePushIsUsed(t *testing.T) {
	w := start(t, fixer("echo x >x"))
	w.hub.Inject(fakehub.Fault{Method: http.MethodPost, Path: "/pulls$", Times: 1, Status: http.StatusUnprocessableEntity, Meanwhile: func(context.Context) {
		w.repo.OpenPull(writer, fakehub.NewPull{Title: "Mine", Head: issueBranch})
	}})
	w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	equal(t, "pull requests", len(w.repo.Pulls()), 1)
}

func TestAgentDoesNotWaitForItsStatusComment(t *testing.T) {
	w := start(t, fixer("echo x >x; "+pause))
	held, release := context.WithCancel(t.Context())
	w.hub.Inject(fakehub.Fault{Method: http.MethodPost, Path: "/comments$", Times: 1, Status: http.StatusBadGateway, LoseReply: true,
		Meanwhile: func(context.Context) { <-held.Done() }})
	number := w.openLabelled("fix")
	resume := w.paused()
	release()
	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	lacks(t, w.log.String(), "deadline exceeded")
	w.wantOneResult(number)
}
