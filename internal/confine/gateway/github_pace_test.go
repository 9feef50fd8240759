package gateway

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

func TestTheGuardsOwnQuestionsArePaced(t *testing.T) {
	t.Parallel()
	db := must(store.Open(t.Context(), t.TempDir(), ""))
	defer db.Close()
	w := newGitHubWorld(t, func(s *setup) {
		key := must(os.ReadFile(hubtest.New(t).KeyFile()))
		app := must(github.New(github.Config{URL: s.GitHub.URL, APIURL: s.GitHub.APIURL, AppID: fakehub.AppID, PrivateKey: key, RateLimits: db.RateLimits(nil)}))
		s.GitHub.Pacer = app.Repo(1, webhook.Repo{}, tokens.Permissions{}).Pacer()
	})
	w.openPull(branch) // 3
	w.do("PATCH", w.api("/pulls/3"), `{"title": "New"}`).wantOK("New")

	w.hub.Inject(fakehub.Fault{Path: "/pulls$", Status: http.StatusForbidden, Header: http.Header{"Retry-After": {"600"}}})
	for range 2 {
		a := w.do("PATCH", w.api("/pulls/3"), `{"title": "Newer"}`)
		if a.status != http.StatusTooManyRequests || a.header.Get("Retry-After") == "" || !strings.Contains(a.body, "github: rate limit") {
			t.Errorf("got %d %v %s, want to be told to wait", a.status, a.header, a.body)
		}
	}
	if asked := w.hub.FaultCount(); asked != 1 {
		t.Errorf("GitHub was asked %d times, want once", asked)
	}

	db.Close()
	w.get(w.api("")).wantRefused("github: unverified", "rate limits cannot be looked up")
}
