package fakehub_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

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
	equal(t, "comments, writes and spoiled requests", []int{len(f.repo.Issue(1).Comments), f.hub.Writes(), f.hub.FaultCount()}, []int{3, 3, 3})

	c := f.clone()
	c.commit("new", "x\n")
	f.hub.Inject(fakehub.Fault{Method: "POST", Path: "git-receive-pack$", Times: 1, Status: 502, LoseReply: true})
	c.git("502", "push")
	equal(t, "the pushed file", f.repo.Tree("main")["new"].Content, "x\n")
}

func TestAClientGivesUpAfterTheWrite(t *testing.T) {
	f := setUp(t)
	ctx, giveUp := context.WithCancel(t.Context())
	comments := make(chan int)
	f.hub.Inject(fakehub.Fault{Path: "/comments$", LoseReply: true, Meanwhile: func(request context.Context) {
		giveUp()
		<-request.Done()
		comments <- len(f.repo.Issue(1).Comments)
	}})
	if _, _, err := f.api.Issues.CreateComment(ctx, owner, name, 1, &github.IssueComment{Body: new("x")}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	equal(t, "comments", <-comments, 1)
}

func TestFaultsByChanceRepeat(t *testing.T) {
	f := setUp(t)
	run := func() string {
		defer f.hub.Inject(fakehub.Fault{Chance: 0.3, Seed: 7, Status: 502})()
		var statuses strings.Builder
		for range 30 {
			statuses.WriteString(f.send(f.token, "GET /users/alice", "")[:4])
		}
		return statuses.String()
	}
	first := run()
	contains(t, "statuses", first, "200", "502")
	equal(t, "the same seed again", run(), first)
}

func TestPrimaryLimit(t *testing.T) {
	f := setUp(t)
	f.hub.Limit(fakehub.Limits{RequestsPerHour: 2})
	f.expect(f.token, "GET "+repoPath, "", "200 OK", "X-Ratelimit-Remaining:[1]")
	f.expect(f.repo.Token(nil), "GET "+repoPath, "", "200 OK", "X-Ratelimit-Remaining:[0]")
	_, _, err := f.api.Repositories.Get(t.Context(), owner, name)
	if limit, ok := errors.AsType[*github.RateLimitError](err); !ok || time.Until(limit.Rate.Reset.Time) < 50*time.Minute {
		t.Errorf("got %v, want a primary limit that ends in an hour", err)
	}
	f.expect(f.hub.CreateRepo("rival/other", nil).Token(nil), "GET /repos/rival/other", "", "200 OK")
	f.hub.Advance(time.Hour)
	f.expect(f.repo.Token(nil), "GET "+repoPath, "", "200 OK")
	equal(t, "refusals", f.hub.Limited(), 1)
}

func TestSecondaryLimits(t *testing.T) {
	f := setUp(t)
	comment := func(want ...string) {
		t.Helper()
		f.expect(f.token, "POST "+repoPath+"/issues/1/comments", `{"body":"x"}`, want...)
	}
	f.hub.Limit(fakehub.Limits{WritesPerMinute: 1, WritesPerHour: 2})
	comment("201 Created")
	comment("403", "secondary rate limit", "Retry-After")
	f.hub.Advance(time.Minute)
	comment("201 Created")
	f.hub.Advance(time.Minute)
	comment("403", "Retry-After:[34")

	f.hub.Limit(fakehub.Limits{PointsPerMinute: 9})
	comment("201 Created")
	f.expect(f.token, "GET "+repoPath+"/issues/1/comments", "", "200 OK")
	_, _, err := f.api.Issues.CreateComment(t.Context(), owner, name, 1, &github.IssueComment{Body: new("x")})
	if _, ok := errors.AsType[*github.AbuseRateLimitError](err); !ok {
		t.Errorf("got %v, want a secondary limit", err)
	}

	f.hub.Limit(fakehub.Limits{WritesPerHour: 1, Speedup: 60})
	comment("201 Created")
	comment("403")
	f.hub.Advance(time.Minute)
	comment("201 Created")
}
