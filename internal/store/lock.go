package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// What lock does when another process has the file.
const (
	waitForLock  = unix.LOCK_EX
	failIfLocked = unix.LOCK_EX | unix.LOCK_NB
)

// lock takes a file's exclusive lock, which lasts until it is closed or the process dies.
func lock(path string, how int) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	return flock(file, how)
}

// lockDir waits for a directory's exclusive lock, which leaves no file behind.
func lockDir(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return flock(dir, waitForLock)
}

func flock(file *os.File, how int) (*os.File, error) {
	if err := unix.Flock(int(file.Fd()), how); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
