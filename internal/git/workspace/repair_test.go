package workspace_test

import (
	"errors"
	"testing"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

// These scripts run in the mirror, and leave the path of something to damage in $file.
const (
	readme = `file=objects/$(git -C "$BARE" rev-parse main:README | sed 's|..|&/|'); `
	repack = `git repack -adq; file=$(echo objects/pack/*.pack); chmod u+w $file; `
)

func TestADamagedMirrorIsRebuilt(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"no HEAD":           "rm HEAD",
		"a garbled config":  "echo '[' >config",
		"a garbled ref":     "for ref in refs/fetched/*; do echo junk >$ref; done",
		"no objects":        "rm -rf objects",
		"a missing file":    readme + "rm -f $file",
		"an empty object":   readme + "rm -f $file; touch $file",
		"a truncated pack":  repack + "truncate -s 100 $file",
		"a flip in a pack":  repack + "printf XXXX | dd of=$file bs=1 seek=$(($(wc -c <$file) - 60)) conv=notrunc",
		"every object lost": "for file in objects/??/*; do rm -f $file; echo junk >$file; done",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, "")
			running := w.clone()
			w.sh(w.mirrors+"/1.git", damage)

			next := running
			next.Dir = t.TempDir()
			start := func() error {
				if _, err := w.openMirror(1).FetchBranch(t.Context(), w.remote, "main"); err != nil {
					t.Fatalf("a fetch repairs by itself, but got %v", err)
				}
				return w.mirror.Clone(t.Context(), next)
			}
			err := start()
			if errors.Is(err, workspace.ErrRepaired) {
				err = start()
			}
			w.must(err)
			for _, c := range []workspace.Clone{running, next} {
				w.sh(c.Dir, "git rev-list --objects HEAD; git show HEAD:README | cmp - README")
			}
		})
	}
}

func TestSoundWorkIsNotHeldForTheMirrorsDamage(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, "put new")
	bundle := w.bundle(c)
	w.sh(w.mirrors+"/1.git", "rm -f objects/pack/*; "+readme+"rm -f $file; touch $file")
	if _, err := w.check(rules(c), bundle); !errors.Is(err, workspace.ErrRepaired) || !errors.Is(err, workspace.ErrUnavailable) {
		t.Fatalf("got %v, want ErrRepaired", err)
	}
	_, err := w.check(rules(c), bundle)
	w.must(err)
}

func TestAClonesDamagedHistoryIsLentAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	c := w.clone()
	w.sh(c.Dir, "put new")
	w.sh(w.mirror.ObjectsOf(c), "for file in pack/*.pack; do chmod u+w $file; echo junk >$file; done") // the mirror's too
	var err error
	for range 3 {
		var collected workspace.Collected
		if collected, _, err = w.collectWith(c, runOnHost); err == nil {
			if !collected.Bundled || len(collected.Held)+len(collected.Omitted) > 0 {
				t.Fatalf("got %+v", collected)
			}
			return
		}
		w.clone() // Another session fetches what the repair removed.
	}
	t.Fatal(err)
}
