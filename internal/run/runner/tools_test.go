package runner_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/fakehub/hubtest"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/text/report"
)

// serveSite starts a server that the operator's file admits, and returns its host and port.
func (h *host) serveSite(handler http.Handler) string {
	server, root := testenv.ServeTLS(h.t, handler)
	h.set("ca_file: %s\nprivate_hosts: [%s]", h.write("ca.pem", string(root)), testenv.SiteName)
	return strings.Replace(server.Listener.Addr().String(), "127.0.0.1", testenv.SiteName, 1)
}

func TestToolsWorkWithNoSetUp(t *testing.T) {
	t.Parallel()
	for program, script := range map[string]string{
		"curl":    `curl -fsS $SITE/greeting`,
		"node":    `node -e 'fetch(process.env.SITE + "/greeting").then(r => r.text()).then(console.log)'`,
		"python3": `python3 -c 'import os, urllib.request as r; print(r.urlopen(os.environ["SITE"] + "/greeting").read().decode())'`,
		"go": `GOPROXY=$SITE GOSUMDB=off go mod download example.com/gate@v1.0.0
			mkdir -p "$(go env GOCACHE)"; cat "$(go env GOMODCACHE)/example.com/gate@v1.0.0/greeting"`,
		"npm": `npm install --registry $SITE --fetch-retries=0 gate >&2; test -d ~/.npm/_cacache; cat node_modules/gate/greeting`,
	} {
		for _, inspect := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/inspect=%t", program, inspect), func(t *testing.T) {
				t.Parallel()
				testenv.Program(t, program)
				h := newHost(t)
				site := h.serveSite(registry())
				got, result := h.sh(fmt.Sprintf(`env: {SITE: "https://%s"}, sandbox: {network: {allow: [%[1]q], inspect: %t}}`, site, inspect), script)
				if tallies := result.Decisions.Tallies; got != "hello" || len(tallies) == 0 || !tallies[0].Allowed {
					t.Errorf("got %q with the decisions %+v, want hello through the gateway and no refusal", got, tallies)
				}
				if left, _ := os.ReadDir(h.job.Workspace.TempDir); len(left) != 1 {
					t.Errorf("beside the workspace there remain %v", left)
				}
			})
		}
	}
}

func TestAToolReachesItsOwnServerAndNoUnlistedOne(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "node")
	h := newHost(t)
	site := h.serveSite(registry())
	got, result := h.sh("", `node -e '
		const server = require("http").createServer((_, w) => w.end("own")).listen(0, "127.0.0.1", async () => {
			console.log(await (await fetch("http://127.0.0.1:" + server.address().port)).text());
			await fetch("https://`+site+`/greeting").then(() => console.log("reached"), () => console.log("refused"));
			process.exit();
		})'`)
	wantText(t, "the output", got, "own\nrefused")
	wantText(t, "the decisions", fmt.Sprint(result.Decisions.Tallies), site+" false default-deny")
}

// joinGitHub gives the job a token for an issue of a new repository.
func (h *host) joinGitHub() (hub *fakehub.Hub, token string) {
	hub = hubtest.NewLenient(h.t)
	repo := hub.CreateRepo("acme/farm", fakehub.Files{"greeting": "hello"})
	repo.AddUser("alice", fakehub.Write)
	token = repo.Token(fakehub.Permissions{"contents": fakehub.Write, "issues": fakehub.Write})
	h.set("ca_file: %s\ngithub: {url: %q}", hub.CAFile(), hub.URL())
	h.job.GitHub = &runner.GitHub{
		Repo: "acme/farm", Number: repo.OpenIssue("alice", "The fence", ""), Branch: "paddock/tester/issue-1",
		BotName: "paddock[bot]", BotEmail: "bot@example.com", Hygiene: report.Hygiene{},
		Token:     func(context.Context) (string, error) { return token, nil },
		CheckPush: func(context.Context, string, string, io.Reader) error { return nil },
	}
	return hub, token
}

func TestGitAndGhWorkAsTheBot(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "gh")
	h := newHost(t)
	hub, token := h.joinGitHub()
	got, _ := h.sh("", `git clone -q `+hub.URL()+`/$PADDOCK_REPO.git .
		echo fixed >fence; git add -A; git commit -qm Fix; git push -q origin HEAD:refs/heads/$PADDOCK_BRANCH
		git log -1 --format='%an <%ae>' origin/$PADDOCK_BRANCH
		gh api repos/{owner}/{repo}/issues/$PADDOCK_NUMBER --jq .title
		gh api repos/{owner}/{repo}/issues/$PADDOCK_NUMBER/comments -f body=Fixed --jq .user.login
		! git push origin HEAD:main 2>&1
		env; cat .git/config`)
	wantText(t, "the output", got, "paddock[bot] <bot@example.com>\nThe fence\npaddock[bot]\n")
	wantText(t, "the push to main", got, "paddock refused")
	if strings.Contains(got, token) {
		t.Error("the sandbox saw the real token")
	}
}

func TestGitWorksAsTheBotInModeNone(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	hub, _ := h.joinGitHub()
	got, _ := h.sh("sandbox: {mode: none}", `git clone -q `+hub.URL()+`/$PADDOCK_REPO.git .; cat greeting`)
	wantText(t, "the clone", got, "hello")
}
