// Package purge walks and removes a tree in which a sandbox has worked. Such a tree can be of any
// depth, and can hold locked directories and links that lead anywhere.
package purge

import (
	"errors"
	"io/fs"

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
		_ = chmodDir(e.Parent, e.Name, 0o700)
	}
	return nil
}

func remove(e Entry) error {
	if e.IsDir() {
		return unix.Unlinkat(e.Parent, e.Name, unix.AT_REMOVEDIR)
	}
	return unix.Unlinkat(e.Parent, e.Name, 0)
}
