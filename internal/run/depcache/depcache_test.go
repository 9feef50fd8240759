package depcache_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/run/depcache"
)

func must(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

// session is a cache that has been restored into a directory of its own.
type session struct {
	*testing.T
	cache    *depcache.Cache
	dir      *os.Root
	restored int64
}

func begin(t *testing.T, store depcache.Store, repository int64) session {
	t.Helper()
	dir, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { dir.Close() })
	s := session{T: t, cache: store.Cache(repository, []byte("key")), dir: dir}
	s.restored, err = s.cache.Restore(t.Context(), dir)
	must(t, err)
	return s
}

func (s session) add(name string, size int) session {
	must(s, s.dir.WriteFile(name, make([]byte, size), 0o644))
	return s
}

func (s session) save() bool {
	s.Helper()
	saved, err := s.cache.Save(s.Context(), s.dir)
	must(s, err)
	return saved
}

func newStore(t *testing.T) depcache.Store {
	t.Parallel()
	return depcache.Store{Dir: t.TempDir(), Limits: depcache.Limits{Bytes: 10_000, Files: 10, TotalBytes: 25_000, Age: time.Hour}}
}

// age makes a repository's cache older.
func age(t *testing.T, store depcache.Store, repository string, by time.Duration) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(store.Dir, repository, "*"))
	info, err := os.Stat(paths[0])
	must(t, err)
	must(t, os.Chtimes(paths[0], time.Time{}, info.ModTime().Add(-by)))
}

func TestACopyHasFilesAndLinksButNothingThatTheyLeadTo(t *testing.T) {
	store, outside := newStore(t), filepath.Join(t.TempDir(), "canary")
	first, then := begin(t, store, 1), time.Unix(1_700_000_000, 0)
	const tool = "a/b\xff é/tool"
	must(t, os.WriteFile(outside, []byte("canary"), 0o600), first.dir.MkdirAll(filepath.Dir(tool), 0o755),
		first.dir.WriteFile(tool, []byte("run"), 0o700), first.dir.Chmod(tool, 0o700|fs.ModeSetuid), first.dir.Chtimes(tool, then, then),
		first.dir.Symlink(outside, "link"), syscall.Mkfifo(filepath.Join(first.dir.Name(), "pipe"), 0o600))
	first.save()

	second := begin(t, store, 1)
	info, err := second.dir.Lstat(tool)
	target, linkErr := second.dir.Readlink("link")
	must(t, err, linkErr)
	if second.restored != 3 || info.Mode() != 0o700 || !info.ModTime().Equal(then) || target != outside {
		t.Errorf("restored %d bytes, a file of mode %v from %v, and a link to %s", second.restored, info.Mode(), info.ModTime(), target)
	}
	if _, err := second.dir.Lstat("pipe"); err == nil {
		t.Error("the pipe was kept")
	}
	if second.save() {
		t.Error("a cache that did not change was written again")
	}
	if !second.add("new", 1).save() {
		t.Error("a cache with a new file was not written")
	}
}

func TestACachePastItsLimitIsDropped(t *testing.T) {
	store := newStore(t)
	for name, grow := range map[string]func(session){
		"bytes": func(s session) { s.add("more", 1) },
		"files": func(s session) {
			for _, name := range "0123456789" {
				s.add(string(name), 0)
			}
		},
	} {
		if !begin(t, store, 1).add("full", 10_000).save() {
			t.Fatal("a cache at its limit was not saved")
		}
		s := begin(t, store, 1)
		grow(s)
		if _, err := s.cache.Save(t.Context(), s.dir); err == nil || !strings.Contains(err.Error(), "past its limit") {
			t.Errorf("%s: got %v, want the limit", name, err)
		}
		if left := begin(t, store, 1).restored; left != 0 {
			t.Errorf("%s: %d bytes are left", name, left)
		}
	}
}

func TestTheOldestCacheMakesRoom(t *testing.T) {
	store := newStore(t)
	begin(t, store, 1).add("a", 9000).save()
	begin(t, store, 2).add("a", 9000).save()
	age(t, store, "2", time.Minute)
	begin(t, store, 3).add("a", 9000).save()
	for repository, want := range map[int64]int64{1: 9000, 2: 0, 3: 9000} {
		if got := begin(t, store, repository).restored; got != want {
			t.Errorf("repository %d has %d bytes, want %d", repository, got, want)
		}
	}
}

func TestAddingToACacheDoesNotMakeItYounger(t *testing.T) {
	store := newStore(t)
	begin(t, store, 1).add("a", 1).save()
	age(t, store, "1", 40*time.Minute)
	begin(t, store, 1).add("b", 1).save()
	if got := begin(t, store, 1).restored; got != 2 {
		t.Errorf("got %d bytes before its time, want 2", got)
	}
	age(t, store, "1", 40*time.Minute)
	if got := begin(t, store, 1).restored; got != 0 {
		t.Errorf("got %d bytes after its time", got)
	}
}

func TestACacheOfAPurgedCommitIsNotRestored(t *testing.T) {
	store := newStore(t)
	first := begin(t, store, 1).add("built", 10)
	first.cache.Commit = "saved"
	first.save()
	for history, want := range map[string]int64{"saved": 10, "rewritten": 0} {
		cache := store.Cache(1, []byte("key"))
		cache.InHistory = func(commit string) bool { return commit == history }
		if got, err := cache.Restore(t.Context(), begin(t, store, 2).dir); got != want || err != nil {
			t.Errorf("with the commit %s: restored %d bytes (%v), want %d", history, got, err, want)
		}
	}
}
