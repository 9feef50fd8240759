package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// mirrorDir is a mirror's directory: where its parts are, and the locks under which they change.
type mirrorDir struct{ repo repository }

func (d mirrorDir) path(name ...string) string {
	return filepath.Join(string(d.repo), filepath.Join(name...))
}

func (d mirrorDir) objects() string { return d.path("objects") }

// isNew reports whether nothing has been fetched yet.
func (d mirrorDir) isNew() bool {
	_, err := os.Lstat(d.path("refs", "fetched"))
	return err != nil
}

// lock takes turns with other fetches, in this process or another.
func (d mirrorDir) lock(ctx context.Context) (unlock func(), err error) {
	return d.lockDir(ctx, ".", syscall.LOCK_EX)
}

// lockDir locks one of the mirror's directories, which it makes if need be. The kernel releases the lock
// if the process dies.
func (d mirrorDir) lockDir(ctx context.Context, name string, how int) (unlock func(), err error) {
	if err := os.Mkdir(d.path(name), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	dir, err := os.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	unlock = func() { _ = dir.Close() }
	for {
		err := syscall.Flock(int(dir.Fd()), how|syscall.LOCK_NB)
		if err == nil {
			return unlock, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			unlock()
			return nil, fmt.Errorf("lock the mirror %s: %w", d.repo, err)
		}
		select {
		case <-ctx.Done():
			unlock()
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// use keeps a compaction from removing anything until release is called.
func (d mirrorDir) use(ctx context.Context) (release func(), err error) {
	return d.lockDir(ctx, usedDir, syscall.LOCK_SH)
}

// noteUse keeps a commit for [KeepUnused]. The caller has called use.
func (d mirrorDir) noteUse(commit string) error {
	path := d.path(usedDir, commit)
	return errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, time.Time{}, time.Now()))
}

// stamps returns the time of each file in dir that is named after a commit.
func (d mirrorDir) stamps(dir string) map[string]time.Time {
	times := map[string]time.Time{}
	entries, _ := os.ReadDir(d.path(dir)) // It is made when it is first needed.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && objectID.MatchString(entry.Name()) {
			times[entry.Name()] = info.ModTime()
		}
	}
	return times
}
