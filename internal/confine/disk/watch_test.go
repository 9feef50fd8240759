package disk

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/purge"
)

const mebibyte = 1 << 20

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func write(tb testing.TB, path string, size int64) {
	tb.Helper()
	must(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(tb, err)
	must(tb, errors.Join(writeNoise(file, size), file.Close()))
}

func writeMany(tb testing.TB, dir string, files int) {
	tb.Helper()
	for i := range files {
		write(tb, filepath.Join(dir, strconv.Itoa(i)), 0)
	}
}

// watched is a directory with a watch on it.
type watched struct {
	*Watch
	dir    string
	excess chan Excess
}

func startWatch(tb testing.TB, reserve *Reserve, dir string, quota Quota) watched {
	tb.Helper()
	must(tb, os.MkdirAll(dir, 0o700))
	dir, err := filepath.EvalSymlinks(dir)
	must(tb, err)
	w := watched{dir: dir, excess: make(chan Excess, 1)}
	quota.Dirs = []string{dir}
	w.Watch = quota.Watch(reserve.WithContext(tb.Context()), func(excess Excess) { w.excess <- excess })
	tb.Cleanup(w.Close)
	return w
}

// wants requires the watch to have stopped its writers for that, or not at all if it is zero. Largest
// is given from the directory.
func (w watched) wants(tb testing.TB, want Excess) {
	tb.Helper()
	var got Excess
	select {
	case got = <-w.excess:
	default:
	}
	if got.Largest = strings.TrimPrefix(got.Largest, w.dir+"/"); got != want {
		tb.Errorf("%s was stopped for %+v, want %+v", filepath.Base(w.dir), got, want)
	}
}

func TestQuota(t *testing.T) {
	bytes, files := Amount{Bytes: mebibyte}, Amount{Files: 20}
	for name, test := range map[string]struct {
		grow func(t *testing.T, dir string)
		want Excess
	}{
		"a link to a large file": {grow: func(t *testing.T, dir string) {
			outside := t.TempDir()
			write(t, outside+"/large", 2*mebibyte)
			must(t, errors.Join(os.Symlink(outside, dir+"/directory"), os.Symlink(outside+"/large", dir+"/file")))
		}},
		"a file with many names": {grow: func(t *testing.T, dir string) {
			write(t, dir+"/file", mebibyte/2)
			for i := range 30 {
				must(t, os.Link(dir+"/file", dir+"/"+strconv.Itoa(i)))
			}
		}},
		"a large file": {
			func(t *testing.T, dir string) { write(t, dir+"/out/log", 2*mebibyte) }, Excess{Limit: bytes, Largest: "out/log"},
		},
		"a large directory": {
			func(t *testing.T, dir string) {
				for _, name := range []string{"a", "b", "c"} {
					write(t, dir+"/out/"+name, mebibyte/2)
				}
			}, Excess{Limit: bytes, Largest: "out"},
		},
		"many files": {func(t *testing.T, dir string) { writeMany(t, dir+"/cache", 20) }, Excess{Limit: files, Largest: "cache"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := startWatch(t, nil, t.TempDir(), Quota{Limit: bytes.plus(files)})
				test.grow(t, w.dir)
				time.Sleep(walkEvery + time.Second)
				w.wants(t, test.want)
			})
		})
	}
}

func TestWalkOfAVeryDeepTreeIsWholeAndNeedsFewDescriptors(t *testing.T) {
	const depth = 1000
	top := t.TempDir()
	t.Cleanup(func() { must(t, purge.Tree(top)) })
	dir, err := unix.Open(top, openDir, 0)
	must(t, err)
	for range depth {
		// Whichever is listed first, some levels are left with a directory still to visit.
		must(t, errors.Join(unix.Mkdirat(dir, "a", 0o700), unix.Mkdirat(dir, "next", 0o700), unix.Mkdirat(dir, "z", 0o700)))
		next, err := unix.Openat(dir, "next", openDir, 0)
		must(t, errors.Join(err, unix.Close(dir)))
		dir = next
	}
	must(t, unix.Close(dir))
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 100, Max: limit.Max}))
	defer func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()

	u := newWalker(time.Time{}, time.Time{}).tree(t.Context(), top)
	if u.total.Files != 3*depth+1 || strings.Count(u.byFiles.path, "next") != namedDepth {
		t.Errorf("found %d files, most of them in %s", u.total.Files, u.byFiles.path)
	}
}

// BenchmarkWalk measures 10,000 files.
func BenchmarkWalk(b *testing.B) {
	dir := b.TempDir()
	for i := range 100 {
		writeMany(b, filepath.Join(dir, strconv.Itoa(i)), 100)
	}
	b.Run("baseline-WalkDir", func(b *testing.B) {
		for b.Loop() {
			must(b, filepath.WalkDir(dir, func(_ string, entry os.DirEntry, err error) error {
				if err == nil {
					_, err = entry.Info()
				}
				return err
			}))
		}
	})
	b.Run("walk", func(b *testing.B) {
		for b.Loop() {
			newWalker(time.Time{}, time.Time{}).tree(b.Context(), dir)
		}
	})
}
