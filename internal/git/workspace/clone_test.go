package workspace_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

func (w *world) wantOutput(c workspace.Clone, script, want string) {
	w.Helper()
	if got := strings.Join(strings.Fields(w.sh(c.Dir, script)), " "); got != want {
		w.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func TestACloneHasTheRefsOfAnOrdinaryOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.sh(w.person, `git tag light; git tag -am release v1; put next; save next
		git checkout -qb other; put other; save other; git tag -am private elsewhere
		git checkout -qb `+branch+` main; put fix; save fix; git push -q --tags origin main `+branch)
	c := w.cloneFrom(branch)
	c.Dir, c.OnOrigin = c.Dir+"2", true
	w.must(w.mirror.Clone(t.Context(), c))

	w.wantOutput(c, `git fsck >&2; git tag; git describe --abbrev=0; git diff --name-only main; git rev-parse --abbrev-ref origin/HEAD main@{u} @{u}`,
		"light v1 v1 fix origin/main origin/main origin/"+branch)
	for id := range strings.FieldsSeq(w.sh(w.person, "git rev-parse elsewhere other")) {
		w.wantOutput(c, "git cat-file -e "+id+" || echo absent", "absent")
	}
	if collected, _ := w.collect(c); collected.Bundled || len(collected.Held)+len(collected.Omitted) > 0 {
		t.Errorf("an untouched clone gave %+v", collected)
	}
	w.wantOutput(c, `put fix better; git commit -qa --amend -m better; git push -q --force-with-lease; git -C "$BARE" log -1 --format=%s `+branch, "better")
}

func TestTagsFollowTheRemoteAndOutlastACompaction(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.sh(w.person, `git tag -am old v1; git tag -am gone v2; git push -q --tags`)
	w.clone()
	w.sh(w.person, `save next; git tag -fam new v1; git tag -d v2; git tag v2/rc; git push -q origin :v2; git push -qf --tags origin main`)
	c := w.clone()
	w.must(w.mirror.Compact(t.Context(), nil, time.Now()))
	c.Dir += "2"
	w.must(w.mirror.Clone(t.Context(), c))
	w.wantOutput(c, `git fsck >&2; git tag --format='%(refname:short) %(subject)'`, "v1 new v2/rc next")

	// A tag that cannot be stored stops no session.
	w.sh(w.person, `save last; git tag v3; git push -q --tags origin main; touch "`+w.mirrors+`/1.git/refs/tags/v3.lock"`)
	w.wantOutput(w.clone(), "git log -1 --format=%s", "last")
}

func TestAFirstFetchBringsTagsWithNoRequestOfTheirOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	tip := w.sh(w.person, `git tag -am release v1; git push -q --tags; git rev-parse HEAD`)
	var requests atomic.Int32
	w.onRequest(func(http.ResponseWriter, *http.Request) bool {
		requests.Add(1)
		return false
	})
	w.must(w.mirror.FetchCommit(t.Context(), w.remote, tip))
	// A fork's branch may have the base's name.
	c := workspace.Clone{Dir: filepath.Join(testenv.ShortDir(t), "work"), Branch: "main", Start: tip, Base: "main", BaseCommit: tip}
	w.must(w.mirror.Clone(t.Context(), c))
	w.wantOutput(c, "git describe; git branch", "v1 * main")
	if got := requests.Load(); got != 2 {
		t.Errorf("the fetch took %d requests, want the two of any fetch", got)
	}
}
