package runner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/purge"
)

// defaultTempDir holds the jobs that name no directory of their own. They share a parent so that
// one hidden path keeps each from the others' files and sockets.
func defaultTempDir() string {
	return filepath.Join(os.TempDir(), "paddock-"+strconv.Itoa(os.Geteuid()))
}

// leftoverPrefix marks the directory of a job that has ended, which could not be removed then.
const leftoverPrefix = "leftover-"

// makeJobDir makes a new private directory under parent, and returns its path without symlinks.
func makeJobDir(parent string) (string, error) {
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

// removeJobDir removes a job's directory, and tries again for those beside it that earlier jobs left.
func removeJobDir(dir string) error {
	parent := filepath.Dir(dir)
	// The job that left one has logged the failure, and it can wait for the next job.
	_ = purge.Matching(parent, func(path string) bool { return strings.HasPrefix(filepath.Base(path), leftoverPrefix+"job") })
	if err := purge.Tree(dir); err != nil {
		return errors.Join(err, os.Rename(dir, filepath.Join(parent, leftoverPrefix+filepath.Base(dir))))
	}
	return nil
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
