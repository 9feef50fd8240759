// Package purge walks and removes a tree in which a sandbox has worked. Such a tree can be of any
// depth, and can hold locked directories and links that lead anywhere.
package purge

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Tree removes path and all that is below it. It removes as much as it can, and returns the first
// error. A path that does not exist is no error.
func Tree(path string) error {
	if path == "" {
		return nil
	}
	if err := Walk(path, unlock, remove); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// unlock opens up a directory such as those of Go's module cache. If it cannot, the removal says so.
func unlock(e Entry) error {
	if e.IsDir() && e.Stat.Mode&0o700 != 0o700 {
		_ = ChmodDir(e.Parent, e.Name, 0o700)
	}
	return nil
}

func remove(e Entry) error {
	if e.IsDir() {
		return unix.Unlinkat(e.Parent, e.Name, unix.AT_REMOVEDIR)
	}
	return unix.Unlinkat(e.Parent, e.Name, 0)
}

// Matching removes the entries of dir that match, which is given each one's path. An operator's files
// may share dir, so that stays, with all else that it holds. A dir that does not exist is no error.
func Matching(dir string, match func(path string) bool) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); match(path) {
			err = errors.Join(err, Tree(path))
		}
	}
	return err
}

// HoldsOnly reports whether path is a directory, not a link to one, that has some of the names and no others.
func HoldsOnly(path string, names ...string) bool {
	if info, err := os.Lstat(path); err != nil || !info.IsDir() {
		return false
	}
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(names, e.Name()) })
}
