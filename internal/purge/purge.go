// Package purge removes a tree in which a sandbox has worked.
package purge

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Tree is [os.RemoveAll] for a tree that may hold read-only directories, as Go's module cache does.
// It changes nothing outside the parent of path, even if a sandbox swaps a link in meanwhile.
func Tree(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	unlock(parent, filepath.Base(path))
	return os.RemoveAll(path)
}

// unlock opens up a directory and those below it. What it cannot open, the removal reports.
// [fs.WalkDir] would stop at a name that is not UTF-8.
func unlock(parent *os.Root, name string) {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = parent.Chmod(name, 0o700)
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() {
			unlock(dir, entry.Name())
		}
	}
}
