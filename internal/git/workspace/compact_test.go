package workspace_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

// wantOnlyItsHistory fails if git can read any object in a clone that its refs do not lead to.
func (w *world) wantOnlyItsHistory(c workspace.Clone) {
	w.Helper()
	readable := w.sh(c.Dir, `git fsck --no-dangling; git cat-file --batch-all-objects --batch-check='%(objectname)'`)
	if history := w.sh(c.Dir, `git rev-list --objects --no-object-names --all | sort`); readable != history {
		w.Errorf("the clone can read\n%s\nand its history is\n%s", readable, history)
	}
}

func (w *world) mirrorHas(commit string) bool {
	w.Helper()
	return w.sh(w.mirrors+"/1.git", "git cat-file -t "+commit+" 2>/dev/null || true") == "commit"
}

// purge takes the last commit of main off the remote for good.
func (w *world) purge() {
	w.Helper()
	w.sh(w.person, `git reset -q --hard HEAD~; put after; save after; git push -qf origin main; git -C "$BARE" gc -q --prune=now`)
}

const leak = `put leak password; save leak; git push -q origin main`

func TestACloneCanReadOnlyItsOwnHistory(t *testing.T) {
	t.Parallel()
	for name, firstClone := range map[string]bool{"purged from the base pack": false, "purged above the base pack": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			if firstClone {
				w.wantOnlyItsHistory(w.clone())
			}
			w.sh(w.person, `for pull in a b; do git checkout -qb $pull main; put $pull $pull; save $pull; git push -q origin $pull; done
				git checkout -q main; `+leak)
			running := w.cloneFrom("a")
			w.purge()
			for _, c := range []workspace.Clone{w.cloneFrom("b"), w.clone(), running} {
				w.wantOnlyItsHistory(c)
			}
			later := w.clone()
			later.Dir += "-later"
			loan, err := w.mirror.Lend(t.Context(), later)
			w.must(err)
			if loan.Has(t.Context(), running.BaseCommit) {
				t.Error("the purged commit is in the history of a later session")
			}
			if got := w.sh(running.Dir, "git show origin/main:leak"); got != "password" {
				t.Errorf("the running session reads %q", got)
			}
		})
	}
}

func TestCompactDropsWhatNothingNeeds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.sh(w.person, leak)
	running := w.clone()
	w.sh(running.Dir, "put work")
	bundle := w.bundle(running)
	w.purge()
	latest := w.clone()
	never := time.Now().Add(time.Hour)
	compact := func(why string, since time.Time, wantKept bool, needed ...string) {
		t.Helper()
		w.must(w.mirror.Compact(t.Context(), needed, since))
		w.sh(w.mirrors+"/1.git", "git fsck --no-dangling")
		if w.mirrorHas(running.Start) != wantKept || !w.mirrorHas(latest.Start) {
			t.Fatalf("%s: the mirror has the purged commit: %t, and the latest: %t", why, w.mirrorHas(running.Start), w.mirrorHas(latest.Start))
		}
	}

	compact("lately used", time.Now().Add(-time.Hour), true)
	if w.mirror.CompactionDue() {
		t.Error("another compaction is due at once")
	}
	compact("needed by kept work", never, true, running.Start, "", strings.Repeat("a", 40))
	_, err := w.check(rules(running), bundle)
	w.findings(err) // which fails if the start cannot be found
	compact("unused", never, false)
	if got := w.sh(w.mirrors+"/1.git", "git count-objects -v | grep -E '^(count|packs|garbage):'"); got != "count: 0\npacks: 1\ngarbage: 0" {
		t.Errorf("the mirror holds\n%s", got)
	}

	w.wantOnlyItsHistory(running)
	w.bundle(running)
	w.sh(w.person, "put more; save more; git push -q origin main")
	w.wantOnlyItsHistory(w.clone())
}

func TestCompactReplacesABasePackThatIsFarBehind(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.clone()
	w.sh(w.bare, `{ echo 'reset refs/heads/main'; echo 'from main^0'
		for n in $(seq 250); do printf 'commit refs/heads/main\ncommitter a <a@example.com> %d +0000\ndata 0\n' $(($n + 4000000000)); done; } | git fast-import --quiet`)
	packs := func() string { return w.sh(w.mirror.ObjectsOf(w.clone()), "ls pack/*.pack | wc -l") }
	before := packs()
	w.must(w.mirror.Compact(t.Context(), nil, time.Now().Add(-time.Hour)))
	if after := packs(); before != "2" || after != "1" {
		t.Errorf("a clone was lent %s packs before and %s after, want 2 and 1", before, after)
	}
}

func TestSessionsStartWhileTheMirrorIsCompacted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	for range 5 {
		var compaction errgroup.Group
		compaction.Go(func() error { return w.mirror.Compact(t.Context(), nil, time.Now().Add(-time.Hour)) })
		w.sh(w.person, "date +%N >>log; save more; git push -q origin main")
		w.wantOnlyItsHistory(w.clone())
		w.must(compaction.Wait())
	}
}

func TestACloneOfTheFirstReleaseStillReadsTheMirror(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, `rm -r "$PWD`+workspace.ObjectsSuffix+`"; echo '`+w.mirrors+`/1.git/objects' >.git/objects/info/alternates; put work; save work`)
	if !workspace.ReadsMirror(c.Dir) || len(w.work(c).Commits) != 1 {
		t.Error("its work was not collected")
	}
}

func TestEveryUserCanReadTheHistoryThatIsLent(t *testing.T) {
	w := newWorld(t, "")
	defer syscall.Umask(syscall.Umask(0o077))
	w.clone()
	w.sh(w.person, leak)
	if closed := w.sh(w.mirror.ObjectsOf(w.clone()), "find . ! -perm -o+r"); closed != "" {
		t.Errorf("a container's user cannot read %s", closed)
	}
}
