package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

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

// unlock frees a lock at once. Closing its file would not, while a process that is being started has a copy.
func unlock(file *os.File) error {
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // It fails only if the file is not open, as Close then does.
	return file.Close()
}

const workerLockName = "worker.lock"

// workerLock gives a data directory to one worker, and names that worker to the next.
type workerLock struct {
	*os.File
	// identity is that of the file on this running kernel, which a copy of it does not share.
	identity string
	last     lastWorker
}

type lastWorker struct {
	id string
	// sameLock says that it had this very lock, so that having the lock now proves it dead.
	sameLock bool
}

func lockWorker(dir string) (*workerLock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := lock(filepath.Join(dir, workerLockName), failIfLocked)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("another Paddock is already working in %s; stop it, or give this one its own data_dir", dir)
	}
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	content, err := io.ReadAll(file)
	if err := errors.Join(err, unix.Fstat(int(file.Fd()), &stat)); err != nil {
		file.Close()
		return nil, err
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Only Linux has one.
	l := &workerLock{File: file, identity: fmt.Sprintf("%d:%d:%s", stat.Dev, stat.Ino, strings.TrimSpace(string(boot)))}
	id, identity, _ := strings.Cut(storable(string(content)), " ")
	l.last = lastWorker{id: id, sameLock: identity == l.identity}
	return l, nil
}

func (l *workerLock) Close() error { return unlock(l.File) }

// sign overwrites the file in place, which needs no room on a full disk.
func (l *workerLock) sign(id string) error {
	n, err := l.WriteAt([]byte(id+" "+l.identity), 0)
	if err != nil {
		return err
	}
	return l.Truncate(int64(n))
}
