package purge

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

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
