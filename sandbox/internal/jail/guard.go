package jail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/confine/purge"
)

// placeholderMode marks a directory as a placeholder, also for a later run if this one is killed.
const placeholderMode = fs.ModeSticky | 0o555

// guard protects the paths that a plain mount cannot: missing ones and links.
//
// A missing path needs something to mount over. That placeholder is an empty directory, which git does
// not see. Removing it would undo the mounts of every jail that uses it, so each holds a shared lock and
// the last one out removes it.
type guard struct {
	placeholders []*os.File
	// swept did not exist, and are removed after each command.
	swept []string
	// links cannot be mounted over, and are put back after each command.
	links []link
}

func isPlaceholder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && info.Mode()&(fs.ModeSticky|0o222) == fs.ModeSticky
}

func isRefusal(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// addPlaceholder makes a placeholder at path, or shares the one that is there.
func (g *guard) addPlaceholder(path string) error {
	for {
		if err := os.Mkdir(path, placeholderMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue // the last jail to use it has just removed it
		}
		if err != nil {
			return err
		}
		if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_SH); err != nil {
			return errors.Join(fmt.Errorf("lock %s: %w", path, err), dir.Close())
		}
		if stillAt(dir) {
			g.placeholders = append(g.placeholders, dir)
			return nil
		}
		_ = dir.Close()
	}
}

func stillAt(dir *os.File) bool {
	opened, err := dir.Stat()
	current, pathErr := os.Lstat(dir.Name())
	return err == nil && pathErr == nil && os.SameFile(opened, current)
}

// release removes the placeholders that no other jail uses.
func (g *guard) release() error {
	var errs []error
	var closes errgroup.Group
	for _, dir := range g.placeholders {
		if syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil && stillAt(dir) && isPlaceholder(dir.Name()) {
			errs = append(errs, inWritableParent(dir.Name(), os.Remove))
		}
		closes.Go(dir.Close) // That frees the directory, which may wait for the disk.
	}
	g.placeholders = nil
	return errors.Join(append(errs, closes.Wait())...)
}

func (g *guard) tidy() error {
	var errs []error
	for _, path := range g.swept {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, inWritableParent(path, purge.Tree))
		}
	}
	for _, l := range g.links {
		if target, _ := os.Readlink(l.path); target != l.target {
			errs = append(errs, inWritableParent(l.path, l.restore))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("undo a change to a protected path; inspect it before running anything there: %w", err)
	}
	return nil
}

func (l link) restore(path string) error {
	if err := purge.Tree(path); err != nil {
		return err
	}
	return os.Symlink(l.target, path)
}

// inWritableParent applies change to path, even if a command has made its directory read-only.
func inWritableParent(path string, change func(string) error) error {
	err := change(path)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	parent := filepath.Dir(path)
	info, statErr := os.Stat(parent)
	if statErr != nil || os.Chmod(parent, info.Mode()|0o700) != nil {
		return err
	}
	return errors.Join(change(path), os.Chmod(parent, info.Mode()))
}
