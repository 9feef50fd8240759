package fakehub_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

// listen receives the hub's deliveries, and sends on the id of each one that is signed and parses.
func (f *fixture) listen(status int) <-chan string {
	ids := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		payload, err := github.ValidatePayload(r, []byte(f.hub.WebhookSecret()))
		if err == nil {
			_, err = github.ParseWebHook(github.WebHookType(r), payload)
		}
		if err != nil {
			f.t.Error(err)
		}
		ids <- github.DeliveryID(r)
		w.WriteHeader(status)
	}))
	f.t.Cleanup(func() {
		defer server.Close()
		// A delivery that is on its way would be cut off, and look like a bad one.
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		f.ok(f.hub.Flush(ctx))
	})
	f.hub.SetWebhook(server.URL)
	return ids
}

func TestPeopleSendDeliveries(t *testing.T) {
	f := setUp(t)
	ids := f.listen(http.StatusAccepted)
	f.repo.OpenIssue("bob", "Labelled", "", "a", "b")
	for _, number := range []int{1, 2} {
		f.repo.Label("alice", number, "a")
		f.repo.Edit("alice", number, "New title", "New body")
		f.repo.DeleteComment("alice", number, f.repo.Comment("robot[bot]", number, "Hello"))
		f.repo.Unlabel("alice", number, "a")
		f.repo.Close("alice", number)
		f.repo.Reopen("alice", number)
	}
	f.repo.DeleteBranch("alice", "topic")
	f.repo.Commit("alice", "draft", "Start", fakehub.Files{"new": ""})
	f.repo.OpenPull("alice", fakehub.NewPull{Title: "Draft", Head: "draft", Draft: true})
	equal(t, "deliveries", f.kinds(), []string{
		"issues.opened", "issues.labeled", "issues.labeled",
		"issues.labeled", "issues.edited", "issue_comment.created", "issue_comment.deleted",
		"issues.unlabeled", "issues.closed", "issues.reopened",
		"pull_request.labeled", "pull_request.edited", "issue_comment.created", "issue_comment.deleted",
		"pull_request.unlabeled", "pull_request.closed", "pull_request.reopened",
		"pull_request.closed", "pull_request.opened",
	})
	f.ok(f.hub.Flush(t.Context()))
	for _, d := range f.hub.Deliveries() {
		equal(t, "the next to arrive", <-ids, d.ID)
		equal(t, "statuses", d.Statuses, []int{http.StatusAccepted})
	}
}

func TestDeliveriesNeedThePermission(t *testing.T) {
	f := setUp(t)
	f.hub.Grant(owner, "issues", fakehub.None)
	f.repo.Label("alice", 1, "a")
	f.repo.Label("alice", 2, "a")
	f.hub.Suspend(owner, true)
	f.repo.Label("alice", 2, "b")
	equal(t, "deliveries", f.kinds(), []string{"pull_request.labeled", "installation.suspend"})
}

func TestHoldAndRedeliver(t *testing.T) {
	f := setUp(t)
	release := f.hub.PauseDeliveries()
	ids := f.listen(http.StatusServiceUnavailable)
	first, second := f.hub.Deliveries()[0].ID, f.hub.Deliveries()[1].ID
	equal(t, "status", f.hub.Redeliver(t.Context(), second), http.StatusServiceUnavailable)
	release()
	f.ok(f.hub.Flush(t.Context()))
	f.hub.Redeliver(t.Context(), first)
	equal(t, "arrivals", []string{<-ids, <-ids, <-ids}, []string{second, first, first})
	equal(t, "attempts", f.hub.Deliveries()[0].Statuses, []int{503, 503})
}

func TestWaitEndsWithItsContext(t *testing.T) {
	f := setUp(t)
	ctx, cancel := context.WithCancel(t.Context())
	go f.repo.Close("alice", 1)
	f.ok(f.hub.Wait(ctx, func() bool { return f.repo.Issue(1).Closed }))
	cancel()
	if err := f.hub.Wait(ctx, func() bool { return false }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestDeliveriesNeedTheSubscription(t *testing.T) {
	f := setUp(t)
	f.hub.EditApp(func(app *fakehub.App) { app.Events = []string{"pull_request"} })
	f.repo.Label("alice", 1, "a")
	f.repo.Label("alice", 2, "a")
	equal(t, "deliveries", f.kinds(), []string{"pull_request.labeled"})
}

func TestTheAppAsksForRedelivery(t *testing.T) {
	f := setUp(t)
	jwt := f.sign(f.appKey(), nil)
	app := f.client(jwt)
	f.listen(http.StatusServiceUnavailable)
	f.ok(f.hub.Flush(t.Context()))

	newest, resp, err := app.Apps.ListHookDeliveries(t.Context(), &github.ListCursorOptions{PerPage: 1})
	f.ok(err)
	oldest, resp, err := app.Apps.ListHookDeliveries(t.Context(), &github.ListCursorOptions{PerPage: 1, Cursor: resp.Cursor})
	f.ok(err)
	equal(t, "both pages, and what follows", []string{newest[0].GetEvent(), oldest[0].GetEvent(), oldest[0].GetStatus(), resp.Cursor},
		[]string{"pull_request", "issues", "Invalid HTTP Response: 503", ""})

	ids := f.listen(http.StatusAccepted)
	again := fmt.Sprintf("POST /app/hook/deliveries/%d/attempts", oldest[0].GetID())
	f.expect(f.token, again, "", "401")
	f.expect(jwt, again, "", "202 Accepted")
	f.ok(f.hub.Flush(t.Context()))
	equal(t, "the redelivery's id", <-ids, oldest[0].GetGUID())
	f.expect(jwt, "GET /app/hook/deliveries?status=success", "", `"redelivery":true`, `"status":"OK"`, oldest[0].GetGUID())

	f.hub.Advance(72*time.Hour + time.Second)
	f.expect(jwt, again, "", "404 Not Found")
	f.expect(jwt, "GET /app/hook/deliveries", "", "\n[]")
}

func TestHookConfig(t *testing.T) {
	f := setUp(t)
	jwt := f.sign(f.appKey(), nil)
	f.listen(http.StatusAccepted)
	f.expect(jwt, "GET /app/hook/config", "", `"url":"http://127.0.0.1:`, `"content_type":"json"`, `"secret":"********"`)
}
