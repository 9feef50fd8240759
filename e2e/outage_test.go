package e2e

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/roles"
)

func TestOutageIsWaitedOut(t *testing.T) {
	w := start(t, fixer("echo x >x; "+pause))
	restore := w.hub.Inject(fakehub.Fault{Status: http.StatusServiceUnavailable})
	number := w.openLabelled("fix")
	w.waitJobs(1, "kind = 'dispatch' AND "+deferredJob)
	restore()

	resume := w.paused()
	restore = w.hub.Inject(fakehub.Fault{}) // no answer at all
	resume()
	w.waitJobs(1, "kind = 'publish' AND "+deferredJob)
	restore()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	w.wantOneResult(number)
	equal(t, "turns", w.turns(), 1)
}

func TestWriteThatIsNeverAnsweredTimesOut(t *testing.T) {
	w := start(t, fixer("echo x >x"))
	w.hub.Inject(fakehub.Fault{
		Method: http.MethodPost, Path: "/comments$", Times: 1, LoseReply: true, Meanwhile: func(ctx context.Context) { <-ctx.Done() },
	})
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	contains(t, w.log.String(), "deadline exceeded")
	w.wantOneResult(number)
}

func TestRateLimitsAreObeyed(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]func(*fakehub.Hub) (met func() int){
		"primary": func(hub *fakehub.Hub) func() int {
			hub.Limit(fakehub.Limits{RequestsPerHour: 1})
			return hub.Limited
		},
		"secondary": func(hub *fakehub.Hub) func() int {
			hub.Inject(fakehub.Fault{Path: "/repos/acme/", Status: http.StatusForbidden, Header: http.Header{"Retry-After": {"3600"}}})
			return hub.FaultCount
		},
	} {
		t.Run(name+" silences the installation", func(t *testing.T) {
			w := start(t, fixer("true"))
			met := limit(w.hub)
			w.openLabelled("fix")
			w.must(w.hub.Flush(w.deadline()))
			w.waitJobs(2, deferredJob) // one for the issue, and one for its label
			postponed, refused := w.countJobs(deferredJob), met()
			for range 5 {
				w.openLabelled("fix")
			}
			w.waitJobs(postponed+5, deferredJob)
			// Requests that those two gave up on may still arrive.
			if asked := met() - refused; refused == 0 || asked > 3 {
				t.Errorf("GitHub refused %d requests, and then %d more", refused, asked)
			}
		})
	}
	t.Run("the session goes on after the wait", func(t *testing.T) {
		w := start(t, fixer("echo x >x"))
		for path, status := range map[string]int{"/branches/main$": http.StatusTooManyRequests, "/issues/2/comments$": http.StatusForbidden} {
			w.hub.Inject(fakehub.Fault{Path: path, Times: 1, Status: status, Header: http.Header{"Retry-After": {"1"}}})
		}
		number := w.openLabelled("fix")
		equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
		equal(t, "limits met", w.hub.FaultCount(), 2)
		w.wantOneResult(number)
	})
}

func TestBaseMovesDuringASession(t *testing.T) {
	w := start(t, fixer("echo x >x; "+pause))
	number := w.openLabelled("fix")
	resume := w.paused()
	moved := w.repo.Commit(writer, "main", "Move on", fakehub.Files{"other": "y\n"})
	resume()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	w.wantOneResult(number)
	equal(t, "the base", w.repo.Head("main"), moved)
	equal(t, "the pull request's changes", strings.TrimSpace(w.repo.Git("diff", "--name-only", "main..."+issueBranch)), "x")
}

func TestBranchIsDeletedDuringASession(t *testing.T) {
	w := start(t, fixer("echo x >x; "+pause))
	w.repo.Commit(writer, "topic", "Begin", fakehub.Files{"other": "y\n"})
	number := w.repo.OpenPull(writer, fakehub.NewPull{Title: "Topic", Head: "topic"})
	w.repo.Label(writer, number, "fix")
	resume := w.paused()
	w.waitIdle() // The label's job looks at the pull request once more.
	// The news that the pull request is closed comes late, so nothing cancels the session.
	defer w.hub.PauseDeliveries()()
	w.repo.DeleteBranch(writer, "topic")
	resume()
	session := w.finished(1)
	equal(t, "outcome", session.Outcome, roles.Failed)
	equal(t, "the deleted branch", w.repo.Head("topic"), "")
	contains(t, w.lastComment(number), "deleted", "paddock sessions export "+session.ID)
}

func TestDeliveriesMissedWhileStoppedAreAskedForAtStart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: fixer("echo x >x")})
	service := w.spawn()
	w.repo.OpenIssue(writer, "Delivered in time", "")
	w.must(w.hub.Flush(w.deadline()))
	w.must(service.signal(syscall.SIGTERM))
	number := w.openLabelled("fix")
	w.must(w.hub.Flush(w.deadline()))

	w.spawn()
	equal(t, "outcome", w.finished(1).Outcome, roles.PROpened)
	w.wantOneResult(number)
	equal(t, "attempts at the delivery that came in time", len(w.hub.Deliveries()[0].Statuses), 1)
	w.waitLog("asked for a failed delivery again", 2)
	opened, labelled := w.hub.Deliveries()[1], w.hub.Deliveries()[2]
	asked := regexp.MustCompile(`"delivery":"([^"]+)".*asked for a failed`).FindAllStringSubmatch(w.log.String(), 2)
	equal(t, "the order of asking", asked[0][1]+" "+asked[1][1], labelled.ID+" "+opened.ID)
}

func TestFailedDeliveriesAreAskedForPeriodically(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{yaml: "lease: 3s\n" + fixer("true")})
	earlier := w.spawnOnly("web")
	w.repo.OpenIssue(writer, "Delivered in time", "")
	w.must(w.hub.Flush(w.deadline()))
	w.must(earlier.signal(syscall.SIGTERM))
	url, db := w.spawnOnly("web").url, w.openStore()
	w.poll("the look at start to end", func() bool {
		checked, err := db.Deliveries.Checked(t.Context())
		w.must(err)
		return !checked.IsZero()
	})

	// As when a proxy in front of the service is misconfigured for a while.
	w.hub.SetWebhook(url + "/readyz")
	w.repo.OpenIssue(writer, "Missed", "")
	w.must(w.hub.Flush(w.deadline()))
	w.hub.SetWebhook(url + "/webhook")
	missed := w.hub.Deliveries()[1]
	equal(t, "the first answer", missed.Statuses[0], http.StatusMethodNotAllowed)
	w.poll("the delivery to be stored", func() bool {
		stored, err := db.Deliveries.Accepted(t.Context(), missed.ID)
		w.must(err)
		return stored
	})
}
