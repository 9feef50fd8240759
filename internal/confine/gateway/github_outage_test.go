package gateway

import (
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

func TestRequestsGoOnAndArePacedWhileTheStoreIsAway(t *testing.T) {
	t.Parallel()
	database := testenv.Postgres(t)
	db := must(store.Open(t.Context(), t.TempDir(), database))
	defer db.Close()
	w := newGitHubWorld(t, func(s *setup) {
		app := must(github.New(github.Config{
			URL: s.GitHub.URL, APIURL: s.GitHub.APIURL, AppID: fakehub.AppID, PrivateKey: must(os.ReadFile(hubtest.New(t).KeyFile())),
			RateLimits: db.RateLimits(map[time.Duration]int{time.Hour: 2}),
		}))
		s.GitHub.Pacer = app.Repo(1, webhook.Repo{}, tokens.Permissions{}).Pacer()
	})
	w.openPull(branch) // 3
	w.do("PATCH", w.api("/pulls/3"), `{"title": "First"}`).wantOK("First")

	defer testenv.HoldLock(t, "pgx", database, `BEGIN; LOCK writes, marks`)()
	w.do("PATCH", w.api("/pulls/3"), `{"title": "Second"}`).wantOK("Second")
	if a := w.do("PATCH", w.api("/pulls/3"), `{"title": "Third"}`); a.status != http.StatusTooManyRequests {
		t.Errorf("a write over the limit got %d %s", a.status, a.body)
	}
	w.get(w.api("/pulls/3")).wantOK("Second")
}
