package gateway

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

const cloneAndCommit = `git clone -q $HUB/acme/app.git; cd app; git checkout -qb $BRANCH; echo fix >fix; git add .; git commit -qm fix; `

func TestAPushMovesOnlyTheSessionsBranch(t *testing.T) {
	testenv.Slow(t, "it runs many git or gh commands")
	t.Parallel()
	var spool string
	w := newGitHubWorld(t, func(s *setup) { spool = s.SpoolDir })
	w.succeeds(cloneAndCommit + `git push -q origin HEAD`)
	// Past a megabyte git probes with an empty push first, and then sends in chunks.
	head := w.succeeds(`cd app; head -c 2000000 /dev/urandom >big; git add .; git commit -qm big; git push -q origin HEAD; git rev-parse HEAD`)
	if got := w.repo.Head(branch); got != strings.TrimSpace(head) {
		t.Fatalf("the branch is at %s, want %s", got, head)
	}
	w.wantLogged(policy.GitPush, "refs/heads/"+branch, true, "github: own branch")

	refs := w.repo.Git("for-each-ref")
	w.succeeds(`cd app; git commit -qm more --allow-empty; git tag v1`)
	for script, reason := range map[string]string{
		`git push origin HEAD:main`:                 "(github: other ref): this session moves one branch",
		`git push origin HEAD:refs/heads/$BRANCH-2`: "moves one branch",
		`git push origin HEAD:refs/tags/$BRANCH`:    "moves one branch",
		`git push origin v1`:                        "moves one branch",
		`git push origin HEAD v1`:                   "moves one branch",
		`git push origin :$BRANCH`:                  "not delete it",
		`git push $HUB/acme/lib.git HEAD`:           "pushes only to " + branch,
		`git push -f origin main:$BRANCH`:           "github: push check",
		`git checkout -q --detach $BRANCH; echo '` + realKey + `' >key; git add .; git commit -qm key; git push origin HEAD:$BRANCH`: "secret",
		`git checkout -q --detach $BRANCH; echo {} >.mcp.json; git add .; git commit -qm mcp; git push origin HEAD:$BRANCH`:          ".mcp.json",
	} {
		w.fails("cd app; git checkout -q $BRANCH; "+script, reason)
	}
	if got := w.repo.Git("for-each-ref"); got != refs {
		t.Errorf("refused pushes changed the refs to\n%s", got)
	}
	w.wantLogged(policy.GitPush, "refs/heads/main", false, "github: other ref")
	if left := must(os.ReadDir(spool)); len(left) > 0 {
		t.Errorf("left in the spool: %v", left)
	}
}

func TestASessionWithoutABranchPushesNothing(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, func(s *setup) { s.GitHub.Branch = "" })
	w.fails(cloneAndCommit+`git push origin HEAD`, "no branch of its own")
	w.do("POST", w.hub.URL()+"/acme/app.git/git-receive-pack", "0000").wantRefused("github: other ref", "pushes nothing")
	w.do("POST", w.api("/pulls"), `{"head": "", "base": "main"}`).wantRefused("github: other subject", "opens no pull request")
}

func TestOtherRepositoriesAreReadWithoutTheToken(t *testing.T) {
	t.Parallel()
	w := newGitHubWorld(t, nil)
	w.hub.CreateRepo("other/open", fakehub.Files{"a": "\n"}).MakePublic()
	w.hub.CreateRepo("acme/app2", fakehub.Files{"a": "\n"})
	w.succeeds(`git clone -q $HUB/other/open.git`)
	w.fails(`git clone -q $HUB/acme/app2.git`, "github: not in read_repos")
	w.get(w.hub.APIURL()+"/repos/other/open", "Authorization: token "+w.placeholder("GH_TOKEN")).wantOK("other/open")
	sent, _ := w.arrived()
	for line := range strings.Lines(sent) {
		if len(strings.Fields(line)) > 2 {
			t.Errorf("a credential went with %s", line)
		}
	}
	w.wantLogged(policy.HTTPRequest, "GET "+strings.TrimPrefix(w.hub.URL(), "https://"), true, "github: public read")

	w.succeeds(`git clone -q $HUB/acme/lib.git`)
	w.get(w.hub.APIURL() + "/repos/ACME/lib").wantOK("acme/lib")
	if sent, _ := w.arrived(); strings.Contains(sent, w.token) || strings.Contains(sent, basic("x-access-token:"+w.token)) {
		t.Errorf("the session's token went to a repository that has its own:\n%s", sent)
	}
}

func TestMalformedAndEndlessPushes(t *testing.T) {
	t.Parallel()
	checked := make(chan struct{}, 100)
	w := newGitHubWorld(t, func(s *setup) {
		s.GitHub.CheckPush = func(context.Context, string, string, io.Reader) error {
			checked <- struct{}{}
			return io.ErrUnexpectedEOF
		}
	})
	url := w.hub.URL() + "/acme/app.git/git-receive-pack"
	packet := func(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }
	update := strings.Repeat("0", 40) + " " + strings.Repeat("1", 40) + " refs/heads/" + branch
	for _, body := range []string{"", "zzzz", "0001", packet(update), packet("push-cert\x00") + "0000", packet(update+"\nx") + "0000"} {
		w.do("POST", url, body).wantRefused("github: unreadable request", "cannot be read")
	}
	w.do("POST", url, packet(update)+"0000", "Content-Encoding: br").wantRefused("github: unreadable request", "encoded as")
	w.do("POST", url, packet(update+"\x00 push-options")+"0000").wantRefused("github: unreadable request", "without options")
	for range 30 {
		w.do("POST", url, packet(update)+"0000").wantRefused("github: push check", "unexpected EOF")
	}
	w.do("POST", url, packet(update)+"0000").wantRefused("github: session cap", "at most 30 pushes")
	if sent, _ := w.arrived(); sent != "" || len(checked) != 30 {
		t.Errorf("%d were checked, and GitHub got %q", len(checked), sent)
	}
}
