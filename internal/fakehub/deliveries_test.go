package fakehub_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/fakehub"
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
	f.t.Cleanup(server.Close)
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
	f.repo.MarkReady("alice", f.repo.OpenPull("alice", fakehub.NewPull{Title: "Draft", Head: "draft", Draft: true}))
	equal(t, "deliveries", f.kinds(), []string{
		"issues.opened", "issues.labeled", "issues.labeled",
		"issues.labeled", "issues.edited", "issue_comment.created", "issue_comment.deleted",
		"issues.unlabeled", "issues.closed", "issues.reopened",
		"pull_request.labeled", "pull_request.edited", "issue_comment.created", "issue_comment.deleted",
		"pull_request.unlabeled", "pull_request.closed", "pull_request.reopened",
		"pull_request.closed", "pull_request.opened", "pull_request.ready_for_review",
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
	equal(t, "deliveries", f.kinds(), []string{"pull_request.labeled"})
}

func TestHoldAndRedeliver(t *testing.T) {
	f := setUp(t)
	release := f.hub.Hold()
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

func TestFaults(t *testing.T) {
	f := setUp(t)
	comment := func(want ...string) {
		t.Helper()
		f.expect(f.token, "POST "+repoPath+"/issues/1/comments", `{"body":"x"}`, want...)
	}
	f.hub.Inject(fakehub.Fault{Method: "POST", Path: "/comments$", Times: 2, Status: 429, Header: http.Header{"Retry-After": {"7"}}})
	f.expect(f.token, "GET "+repoPath+"/issues/1/comments", "", "200")
	comment("429", "Retry-After:[7]")
	comment("429")
	comment("201")

	remove := f.hub.Inject(fakehub.Fault{Path: "/comments$", LoseReply: true})
	comment("no answer")
	remove()
	comment("201")
	equal(t, "comments, writes and spoiled requests", []int{len(f.repo.Issue(1).Comments), f.hub.Writes(), f.hub.Spoiled()}, []int{3, 3, 3})

	c := f.clone()
	c.commit("new", "x\n")
	f.hub.Inject(fakehub.Fault{Method: "POST", Path: "git-receive-pack$", Times: 1, Status: 502, LoseReply: true})
	c.git("502", "push")
	equal(t, "the pushed file", f.repo.Tree("main")["new"].Content, "x\n")
}

func TestWriteLimit(t *testing.T) {
	f := setUp(t)
	f.hub.LimitWrites()
	label := "POST " + repoPath + "/issues/1/labels"
	for range 80 {
		f.expect(f.token, label, `{"labels":["a"]}`, "200 OK")
	}
	f.expect(f.token, label, `{"labels":["a"]}`, "403", "secondary rate limit", "Retry-After")
	f.hub.Advance(time.Minute)
	f.expect(f.token, label, `{"labels":["a"]}`, "200 OK")
}
