package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

func TestFetch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	head := w.sh(w.person, "save pull; git push -q origin HEAD:refs/pull/7/head HEAD:refs/heads/a; git rev-parse HEAD")
	w.must(w.mirror.FetchCommit(t.Context(), w.remote, head))
	// One branch's name may later become the directory of another's.
	for _, name := range []string{"a", "a/b"} {
		if got, err := w.mirror.FetchBranch(t.Context(), w.remote, name); got != head || err != nil {
			t.Errorf("%s: got %s, %v, want %s", name, got, err, head)
		}
		w.sh(w.bare, "git branch -M "+name+" a/b")
	}

	_, noBranch := w.mirror.FetchBranch(t.Context(), w.remote, "a")
	for _, err := range []error{noBranch, w.mirror.FetchCommit(t.Context(), w.remote, strings.Repeat("a", 40))} {
		if !errors.Is(err, workspace.ErrNoSuchRef) {
			t.Errorf("got %v, want ErrNoSuchRef", err)
		}
	}
	for _, name := range []string{"", "*", "main:refs/heads/x", "--all", "a\nb", "../x"} {
		if _, err := w.mirror.FetchBranch(t.Context(), w.remote, name); err == nil || !strings.Contains(err.Error(), "not a valid branch name") {
			t.Errorf("%q: got %v, want the name refused", name, err)
		}
	}
}

func TestFetchIsRepeatedAfterAFaultButNotAgainstARateLimit(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		status, faults, met int32
		want                error
	}{
		{http.StatusBadGateway, 2, 2, nil},
		{http.StatusBadGateway, 9, 3, workspace.ErrUnavailable},
		{http.StatusTooManyRequests, 9, 1, workspace.ErrUnavailable},
	} {
		w := newWorld(t, "")
		var met atomic.Int32
		w.onRequest(func(rw http.ResponseWriter, _ *http.Request) bool {
			if met.Load() == test.faults {
				return false
			}
			met.Add(1)
			rw.WriteHeader(int(test.status))
			return true
		})
		if _, err := w.mirror.FetchBranch(t.Context(), w.remote, "main"); !errors.Is(err, test.want) || met.Load() != test.met {
			t.Errorf("%+v: got %v after %d faults", test, err, met.Load())
		}
	}
}

func TestFetchNeedsTheCertificateAuthority(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.remote.CAFile = ""
	if _, err := w.mirror.FetchBranch(t.Context(), w.remote, "main"); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Errorf("got %v, want an error about the certificate", err)
	}
}

func TestTheTokenGoesOnlyToTheRemote(t *testing.T) {
	w := newWorld(t, "")
	spy := t.TempDir()
	git, err := exec.LookPath("git")
	w.must(err)
	w.must(os.WriteFile(spy+"/git", fmt.Appendf(nil, "#!/bin/sh\necho \"$@\" >>%s/args\nexec %s \"$@\"\n", spy, git), 0o755))
	t.Setenv("PATH", spy+":"+os.Getenv("PATH"))
	c := w.clone()
	if found := w.sh(spy, fmt.Sprintf(`grep -q fetch args; grep -rlE 'ghs_|Basic' args '%s' '%s' || true`, w.mirrors, c.Dir)); found != "" {
		t.Errorf("the token is in %s", found)
	}

	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("git followed a redirect") }))
	defer elsewhere.Close()
	w.onRequest(func(rw http.ResponseWriter, r *http.Request) bool {
		http.Redirect(rw, r, elsewhere.URL+r.URL.RequestURI(), http.StatusFound)
		return true
	})
	if _, err := w.mirror.FetchBranch(t.Context(), w.remote, "main"); err == nil || !strings.Contains(err.Error(), "302") {
		t.Errorf("got %v, want the redirect reported", err)
	}
}

func TestGitIgnoresTheUsersConfigurationButNotTheProxy(t *testing.T) {
	w := newWorld(t, "")
	home := t.TempDir()
	w.sh(home, "put .gitconfig '[broken'; put git/config '[broken'")
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home)
	t.Setenv("GIT_CONFIG_SYSTEM", home+"/.gitconfig")
	w.clone()

	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		tunnels.Add(1)
		rw.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "other.test")
	if _, err := w.mirror.FetchBranch(t.Context(), w.remote, "main"); !errors.Is(err, workspace.ErrUnavailable) || tunnels.Load() == 0 {
		t.Errorf("got %v after %d requests to the proxy, want ErrUnavailable from it", err, tunnels.Load())
	}
}

func TestCancellingEndsAFetchAndFreesTheMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	w.onRequest(func(_ http.ResponseWriter, r *http.Request) bool {
		if ctx.Err() != nil {
			return false
		}
		cancel()
		<-r.Context().Done() // git's helper process has gone too
		return true
	})
	if _, err := w.mirror.FetchBranch(ctx, w.remote, "main"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
	w.clone()
	w.sh(w.mirrors, `for ref in 1.git/refs/fetched/*; do touch $ref.lock; done`) // as a killed fetch leaves it
	w.sh(w.person, "save more; git push -q origin main")
	w.clone()
}

func TestSessionsShareANewMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	var sessions errgroup.Group
	for range 8 {
		dir := t.TempDir()
		sessions.Go(func() error {
			mirror, err := workspace.OpenMirror(t.Context(), w.mirrors, 2)
			if err != nil {
				return err
			}
			start, err := mirror.FetchBranch(t.Context(), w.remote, "main")
			if err != nil {
				return err
			}
			return mirror.Clone(t.Context(), workspace.Clone{Dir: dir, Branch: branch, Start: start, Base: "main", BaseCommit: start})
		})
	}
	w.must(sessions.Wait())
}

func TestClone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "put tool; chmod +x tool; ln -s tool link")
	c := w.clone()
	if err := w.mirror.Clone(t.Context(), c); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("second clone into one directory: got %v", err)
	}
	c.Dir, c.Branch = t.TempDir(), `it's/"quoted";#`
	w.must(w.mirror.Clone(t.Context(), c))

	// The clone outlives a rewrite of the history that it reads from the mirror.
	w.sh(w.person, "git commit -q --amend -m rewritten; git push -qf origin main")
	w.clone()
	got := w.sh(c.Dir, `git fsck --no-dangling; git status --porcelain; git branch --show-current; git rev-parse HEAD origin/main
		git remote get-url origin; git config "branch.$(git branch --show-current).merge"; git count-objects`)
	want := strings.Join([]string{c.Branch, c.Start, c.Start, c.Origin, "refs/heads/" + c.Branch, "0 objects, 0 kilobytes"}, "\n")
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

const thousandFiles = `for d in $(seq 50); do mkdir $d; for f in $(seq 20); do echo $d $f >$d/$f; done; done`

func BenchmarkClone(b *testing.B) {
	w := newWorld(b, thousandFiles)
	c := w.clone()
	b.Run("baseline-git-clone-shared", func(b *testing.B) {
		for b.Loop() {
			w.sh(b.TempDir(), `git clone -q --shared "$BARE" .`)
		}
	})
	b.Run("clone", func(b *testing.B) {
		for b.Loop() {
			c.Dir = b.TempDir()
			w.must(w.mirror.Clone(b.Context(), c))
		}
	})
	w.sh(w.person, "put more; save more; git push -q origin main")
	c = w.clone()
	b.Run("clone-past-the-base-pack", func(b *testing.B) {
		for b.Loop() {
			c.Dir = b.TempDir()
			w.must(w.mirror.Clone(b.Context(), c))
		}
	})
}

func BenchmarkBundleAndCheck(b *testing.B) {
	w := newWorld(b, thousandFiles)
	c := w.clone()
	w.sh(c.Dir, "for n in 1 2 3; do put $n/new $n; save $n; done; put left")
	for b.Loop() {
		w.work(c)
	}
}
