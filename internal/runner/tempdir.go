package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// defaultTempDir holds the jobs that name no directory of their own. They share a parent so that
// one hidden path keeps each from the others' files and sockets.
func defaultTempDir() string {
	return filepath.Join(os.TempDir(), "paddock-"+strconv.Itoa(os.Geteuid()))
}

// makePrivateDir makes a new directory under parent, and returns its path without symlinks.
func makePrivateDir(parent string) (string, error) {
	if parent == "" {
		parent = defaultTempDir()
		if err := claim(parent); err != nil {
			return "", err
		}
	}
	parent, err := filepath.Abs(parent)
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	if err != nil {
		return "", fmt.Errorf("find the job's temporary directory: %w", err)
	}
	return os.MkdirTemp(parent, "job")
}

// claim makes a directory whose name anyone could have guessed, or checks that it is this user's.
func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a writable directory", err)
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() || !info.IsDir() || info.Mode().Perm() != 0o700 {
		return fmt.Errorf("%s is not a private directory of this user's; remove it or set TMPDIR", dir)
	}
	return nil
}
