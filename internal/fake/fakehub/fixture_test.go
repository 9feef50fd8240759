package fakehub_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
)

const (
	owner, name = "acme", "widgets"
	repoPath    = "/repos/acme/widgets"
)

// fixture is a hub with a private repository, issue 1, and pull request 2 from the branch "topic".
type fixture struct {
	t    *testing.T
	hub  *fakehub.Hub
	repo *fakehub.Repo
	// api holds a token with all the installation's permissions.
	api       *github.Client
	token     string
	transport http.RoundTripper
}

func setUp(t *testing.T) *fixture {
	t.Helper()
	return populate(t, hubtest.New(t))
}

// setUpLenient is for tests whose requests depart from GitHub's description on purpose.
func setUpLenient(t *testing.T) *fixture {
	t.Helper()
	return populate(t, hubtest.NewLenient(t))
}

func populate(t *testing.T, hub *fakehub.Hub) *fixture {
	t.Helper()
	t.Parallel()
	repo := hub.CreateRepo("acme/widgets", fakehub.Files{"README.md": "one\ntwo\n", "docs/a b.md": "text\n"})
	repo.AddUser("alice", fakehub.Write)
	repo.OpenIssue("alice", "A bug", "It breaks.")
	repo.Commit("alice", "topic", "Add a line", fakehub.Files{"README.md": "one\ntwo\nthree\n"})
	repo.OpenPull("alice", fakehub.NewPull{Title: "A line", Head: "topic"})
	f := &fixture{t: t, hub: hub, repo: repo, token: repo.Token(nil), transport: hub.Client().Transport}
	f.api = f.client(f.token)
	return f
}

func (f *fixture) client(token string) *github.Client {
	f.t.Helper()
	client, err := github.NewClient(f.hub.Client()).WithAuthToken(token).WithEnterpriseURLs(f.hub.URL(), f.hub.URL())
	f.ok(err)
	return client
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// send makes a request such as "GET /app", and returns the answer as text: status, headers and body.
func (f *fixture) send(token, request, body string) string {
	f.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(f.t.Context(), method, f.hub.APIURL()+path, strings.NewReader(body))
	f.ok(err)
	req.Header.Set("Content-Type", "application/json")
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return f.do(req)
}

// do follows no redirect.
func (f *fixture) do(req *http.Request) string {
	f.t.Helper()
	resp, err := f.transport.RoundTrip(req)
	if err != nil {
		return "no answer: " + err.Error()
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	f.ok(err)
	return fmt.Sprintf("%s\n%v\n%s", resp.Status, resp.Header, answer)
}

// expect sends a request and looks for each of want in the answer.
func (f *fixture) expect(token, request, body string, want ...string) {
	f.t.Helper()
	contains(f.t, request+" "+body, f.send(token, request, body), want...)
}

// kinds returns "event.action" for each delivery after the fixture's own two.
func (f *fixture) kinds() []string {
	var kinds []string
	for _, d := range f.hub.Deliveries()[2:] {
		kinds = append(kinds, d.Event+"."+d.Action)
	}
	return kinds
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// delivered looks for each of want in the latest delivery.
func (f *fixture) delivered(want ...string) {
	f.t.Helper()
	all := f.hub.Deliveries()
	contains(f.t, "the latest delivery", string(all[len(all)-1].Body), want...)
}

func contains(t *testing.T, what, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("%.120s: want %q in\n%.900s", what, part, got)
		}
	}
}
