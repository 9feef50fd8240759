package workspace_test

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

func newWork(t *testing.T) (*world, *workspace.Work) {
	t.Helper()
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, "put a")
	return w, w.work(c)
}

const personPushes = "put theirs; save theirs; git push -q origin HEAD:refs/heads/" + branch

func TestPushIsSafeToRepeat(t *testing.T) {
	w, work := newWork(t)
	w.sh(w.bare, "git branch "+branch+" main")
	for range 2 {
		w.must(work.Push(t.Context(), w.remote, branch, ""))
		if w.tip() != work.Head {
			t.Fatalf("the branch is at %s, want %s", w.tip(), work.Head)
		}
	}
	theirs := w.sh(w.person, "git pull -q origin "+branch+"; "+personPushes+"; git rev-parse HEAD")
	w.must(work.Push(t.Context(), w.remote, branch, ""))
	if w.tip() != theirs {
		t.Errorf("a repeat moved the branch from %s to %s", theirs, w.tip())
	}
}

func TestPushNewMindsABranchThatIsThereAfterAll(t *testing.T) {
	w, work := newWork(t)
	theirs := w.sh(w.person, personPushes+"; git rev-parse HEAD")
	if err := work.PushNew(t.Context(), w.remote, branch); !errors.Is(err, workspace.ErrBranchMoved) || w.tip() != theirs {
		t.Fatalf("got %v with the branch at %s, want ErrBranchMoved and %s", err, w.tip(), theirs)
	}
	w.sh(w.bare, "git branch -f "+branch+" main")
	if w.must(work.PushNew(t.Context(), w.remote, branch)); w.tip() != work.Head {
		t.Errorf("the branch is at %s, want %s", w.tip(), work.Head)
	}
}

func TestPushReplacesOnlyTheNamedCommit(t *testing.T) {
	w, work := newWork(t)
	theirs := w.sh(w.person, personPushes+"; git rev-parse HEAD")
	for _, replace := range []string{"", w.sh(w.bare, "git rev-parse main")} {
		if err := work.Push(t.Context(), w.remote, branch, replace); !errors.Is(err, workspace.ErrBranchMoved) || w.tip() != theirs {
			t.Fatalf("got %v with the branch at %s, want ErrBranchMoved and %s", err, w.tip(), theirs)
		}
	}
	w.must(work.Push(t.Context(), w.remote, branch, theirs))
	if w.tip() != work.Head {
		t.Errorf("the branch is at %s, want %s", w.tip(), work.Head)
	}
}

func TestPushLosesARaceWithAPerson(t *testing.T) {
	w, work := newWork(t)
	race := sync.OnceFunc(func() { w.sh(w.person, personPushes) })
	w.onRequest(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/git-receive-pack") {
			race()
		}
		return false
	})
	if err := work.Push(t.Context(), w.remote, branch, ""); !errors.Is(err, workspace.ErrBranchMoved) || w.tip() == work.Head {
		t.Errorf("got %v, want ErrBranchMoved and the person's commit kept", err)
	}
}

func TestPushTellsRefusalFromFailure(t *testing.T) {
	w, work := newWork(t)
	w.sh(w.bare, `printf '#!/bin/sh\necho "changes need a review"; exit 1\n' >hooks/pre-receive; chmod +x hooks/pre-receive`)
	for _, test := range []struct {
		status  int
		refusal string
	}{
		{http.StatusOK, "changes need a review"},
		{http.StatusUnauthorized, "token was not accepted"},
		{http.StatusForbidden, "no write access for [token]"},
		{http.StatusNotFound, "not found"},
		{http.StatusTooManyRequests, ""},
		{http.StatusBadGateway, ""},
	} {
		w.onRequest(func(rw http.ResponseWriter, r *http.Request) bool {
			if test.status == http.StatusOK || r.URL.Query().Get("service") != "git-receive-pack" {
				return false
			}
			http.Error(rw, "no write access for "+token, test.status)
			return true
		})
		err := work.Push(t.Context(), w.remote, branch, "")
		refused, ok := errors.AsType[*workspace.RefusedError](err)
		switch {
		case test.refusal == "" && !errors.Is(err, workspace.ErrUnavailable):
			t.Errorf("%d: got %v, want ErrUnavailable", test.status, err)
		case test.refusal != "" && (!ok || !strings.Contains(refused.Message, test.refusal)):
			t.Errorf("%d: got %v, want a refusal that says %q", test.status, err, test.refusal)
		}
	}
}

func TestARepeatedPushAdoptsOnlyItsOwnMerge(t *testing.T) {
	w, work := newWork(t)
	own := work.Head
	w.must(work.Push(t.Context(), w.remote, branch, ""))
	w.sh(w.person, "git fetch -q origin; put later; save later; git push -q origin HEAD:main; git tag base")
	for script, adopted := range map[string]bool{"true": true, "put extra; git add extra": false, "put aside; save aside": false} {
		work.Head = own
		merge := "git merge -q --no-ff --no-commit " + own + "; " + script
		if strings.Contains(script, "save") {
			merge = script + "; git merge -q --no-ff --no-commit " + own
		}
		tip := w.sh(w.person, "git reset -q --hard base; "+merge+"; GIT_AUTHOR_EMAIL='"+botEmail+"' git commit -qm Merge; git push -qf origin HEAD:"+branch+"; git rev-parse HEAD")
		if w.must(work.Push(t.Context(), w.remote, branch, "")); (work.Head == tip) != adopted {
			t.Errorf("after %q, want the merge adopted: %t", script, adopted)
		}
	}
}
