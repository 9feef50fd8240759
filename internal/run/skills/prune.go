package skills

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
)

// Prune deletes each cached repository that nobody has used for maxAge. While any process is
// installing from the cache it does nothing, and leaves them to the next call.
func (l Library) Prune(maxAge time.Duration) error {
	unlock, err := l.lock(syscall.LOCK_EX | syscall.LOCK_NB)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EWOULDBLOCK) {
		return nil
	} else if err != nil {
		return err
	}
	defer unlock()
	entries, err := os.ReadDir(l.Dir)
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) > maxAge && isCached(filepath.Join(l.Dir, entry.Name())) {
			// It is renamed first, so that a half-deleted one is never used after a crash.
			doomed := filepath.Join(l.Dir, "old-"+rand.Text())
			err = errors.Join(err, os.Rename(filepath.Join(l.Dir, entry.Name()), doomed), os.RemoveAll(doomed))
		}
	}
	return err
}

var (
	cachedName = regexp.MustCompile(`^([0-9a-f]{32}(-private)?\.git|new-\d+)$`)
	doomedName = regexp.MustCompile(`^old-[A-Z2-7]{26}$`)
)

// isCached reports whether the library made path: a copy of a repository, a draft of one, or one half deleted.
func isCached(path string) bool {
	name := filepath.Base(path)
	return doomedName.MatchString(name) || cachedName.MatchString(name) && workspace.IsMirror(path)
}

// lock locks the cache's directory against other goroutines and processes.
func (l Library) lock(how int) (unlock func(), err error) {
	dir, err := os.Open(l.Dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), how); err != nil {
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: l.Dir, Err: err}, dir.Close())
	}
	return func() {
		_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_UN) // A process that is being started may have a copy.
		_ = dir.Close()
	}, nil
}
