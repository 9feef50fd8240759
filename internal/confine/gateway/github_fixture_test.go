package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

const branch = "paddock/fixer/issue-1"

// gitHubWorld is a session on issue 1 of acme/app. Issue 2 is someone else's.
type gitHubWorld struct {
	*world
	hub             *fakehub.Hub
	repo            *fakehub.Repo
	token           string
	home, sessionCA string
	// sent has "METHOD path authorization" for each request that reached GitHub, and mutated the GraphQL mutations.
	sent, mutated []string
}

func fixed(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

func newGitHubWorld(t *testing.T, adjust func(*setup)) *gitHubWorld {
	t.Helper()
	w := &gitHubWorld{hub: hubtest.New(t), home: t.TempDir()}
	w.repo = w.hub.CreateRepo("acme/app", fakehub.Files{"README": "hello\n"})
	w.repo.AddUser("alice", fakehub.Write)
	w.repo.OpenIssue("alice", "Ours", "")
	w.repo.OpenIssue("alice", "Theirs", "")
	w.token = w.repo.Token(fakehub.Permissions{"contents": fakehub.Write, "issues": fakehub.Write, "pull_requests": fakehub.Write})
	libToken := w.hub.CreateRepo("acme/lib", fakehub.Files{"lib": "\n"}).Token(fakehub.Permissions{"contents": fakehub.Read})

	secrets := secret.NewSet(realKey)
	mirror := must(workspace.OpenMirror(t.Context(), t.TempDir(), w.repo.ID()))
	remote := workspace.Remote{URL: w.repo.CloneURL(), Token: fixed(w.token), CAFile: w.hub.CAFile()}
	pushes := mirror.PushGuard(remote, branch, workspace.Rules{Start: w.repo.Head("main"), Base: "main", Secrets: secrets})
	s := setup{Config: Config{Secrets: secrets, SpoolDir: t.TempDir(), GitHub: &GitHub{
		URL: w.hub.URL(), APIURL: w.hub.APIURL(), Repo: "acme/app", Number: 1, Branch: branch,
		Token: fixed(w.token), CheckPush: pushes.CheckPush, Hygiene: labelled{},
		ReadRepos: map[string]func(context.Context) (string, error){"acme/lib": fixed(libToken)},
	}}}
	if adjust != nil {
		adjust(&s)
	}
	w.world = newWorld(t, s)
	w.sessionCA = writeFile(t, "session.pem", w.gateway.CACertificate())
	_, port, _ := net.SplitHostPort(w.hub.Addr())
	w.serveSite(port, w.front(), true)
	t.Cleanup(w.hub.Client().CloseIdleConnections)
	return w
}

// front stands before the hub, to note what arrives and to answer GraphQL, which the hub lacks.
func (w *gitHubWorld) front() http.HandlerFunc {
	hub := &httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.SetURL(must(url.Parse(w.hub.URL()))) },
		Transport: w.hub.Client().Transport,
	}
	return func(rw http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		w.sent = append(w.sent, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+r.Header.Get("Authorization")))
		w.mu.Unlock()
		if r.URL.Path != "/api/graphql" {
			_ = http.NewResponseController(rw).EnableFullDuplex()
			hub.ServeHTTP(rw, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		rw.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(rw, `{"data": %s}`, w.answerGraphQL(body))
	}
}

func (w *gitHubWorld) answerGraphQL(body []byte) string {
	var request struct {
		Query     string
		Variables struct {
			Number int
			Pull   int `json:"pr_number"`
		}
	}
	_ = json.Unmarshal(body, &request)
	switch {
	case strings.HasPrefix(request.Query, "mutation"):
		w.mu.Lock()
		defer w.mu.Unlock()
		w.mutated = append(w.mutated, string(body))
		return "{}"
	case strings.Contains(request.Query, "issueOrPullRequest"):
		id := w.nodeID(fmt.Sprint("/issues/", request.Variables.Number))
		return fmt.Sprintf(`{"repository": {"hasIssuesEnabled": true, "issue": {"__typename": "Issue", "id": %q, "state": "OPEN"}}}`, id)
	case strings.Contains(request.Query, "PullRequestByNumber"):
		id := w.nodeID(fmt.Sprint("/pulls/", request.Variables.Pull))
		return fmt.Sprintf(`{"repository": {"pullRequest": {"id": %q, "state": "OPEN", "isDraft": true}}}`, id)
	case strings.Contains(request.Query, "RepositoryInfo"):
		return fmt.Sprintf(`{"repository": {"id": %q, "name": "app", "owner": {"login": "acme"}, "viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}}`, w.nodeID(""))
	default:
		return "{}"
	}
}

// nodeID asks the hub itself for the id of something under the repository.
func (w *gitHubWorld) nodeID(path string) string {
	req := must(http.NewRequest(http.MethodGet, w.api(path), nil))
	req.Header.Set("Authorization", "Bearer "+w.token)
	req.Header.Set("User-Agent", "test")
	var found struct {
		NodeID string `json:"node_id"`
	}
	_ = json.Unmarshal([]byte(w.read(path, must(w.hub.Client().Do(req))).body), &found) //nolint:bodyclose // read closes it
	return found.NodeID
}

func (w *gitHubWorld) api(path string) string { return w.hub.APIURL() + "/repos/acme/app" + path }

// openPull opens a pull request from a new branch, as a person.
func (w *gitHubWorld) openPull(head string) int {
	w.repo.Commit("alice", head, "work", fakehub.Files{"work": head})
	return w.repo.OpenPull("alice", fakehub.NewPull{Title: head, Head: head})
}

// arrived returns what has reached GitHub since it was last called.
func (w *gitHubWorld) arrived() (sent, mutated string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sent, mutated = strings.Join(w.sent, "\n"), strings.Join(w.mutated, "\n")
	w.sent, w.mutated = nil, nil
	return sent, mutated
}

// sh runs a script with what a sandbox has: the proxy, the session's authority and placeholders.
func (w *gitHubWorld) sh(script string) (string, error) {
	testenv.Program(w, "git")
	cmd := exec.CommandContext(w.Context(), "sh", "-ec", script)
	cmd.Dir = w.home
	cmd.Env = append(w.gateway.Placeholders(), "PATH="+os.Getenv("PATH"), "HOME="+w.home, "HUB="+w.hub.URL(), "BRANCH="+branch,
		"https_proxy=http://"+w.addr, "SSL_CERT_FILE="+w.sessionCA, "GIT_SSL_CAINFO="+w.sessionCA,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "GIT_AUTHOR_NAME=bot", "GIT_COMMITTER_NAME=bot", "EMAIL=bot@example.com",
		"GH_HOST=hub.localhost", "GH_REPO=hub.localhost/acme/app", "GH_NO_UPDATE_NOTIFIER=1")
	out, err := cmd.CombinedOutput()
	if strings.Contains(string(out), w.token) {
		w.Errorf("%s printed the token", script)
	}
	return string(out), err
}

func (w *gitHubWorld) succeeds(script string) string {
	w.Helper()
	out, err := w.sh(script)
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (w *gitHubWorld) fails(script, reason string) {
	w.Helper()
	if out, err := w.sh(script); err == nil || !strings.Contains(out, reason) {
		w.Errorf("%s: want a failure with %q, got %v\n%s", script, reason, err, out)
	}
}
