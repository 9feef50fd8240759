//go:build linux && (amd64 || arm64)

package files

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	// permissionBits leaves out setuid and setgid, which would give the service's identity to any user of the host.
	permissionBits = 0o1777
	// lastingFlags stay with an open file.
	lastingFlags = unix.O_APPEND | unix.O_NONBLOCK
	openFlags    = lastingFlags | unix.O_ACCMODE | unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_DIRECTORY | unix.O_SYNC
	// headSize is as much of a program as the kernel reads in order to tell its kind.
	headSize = 256
)

// Opened is a descriptor, which the caller closes.
type Opened struct {
	FD int
	// Pipe says that FD only holds a named pipe, to be opened with [OpenPipe].
	Pipe bool
}

// Open is open(2). The calling thread's umask applies.
func (v View) Open(name Name, flags int, mode uint32) (Opened, error) {
	access, exclusive := flags&unix.O_ACCMODE, flags&(unix.O_CREAT|unix.O_EXCL) == unix.O_CREAT|unix.O_EXCL
	switch {
	case access == unix.O_ACCMODE: // Landlock lets any file be opened for neither reading nor writing.
		return Opened{}, unix.EINVAL
	case flags&unix.O_TMPFILE == unix.O_TMPFILE: // A file without a name cannot be decided, and programs fall back to one that has.
		return Opened{}, unix.EOPNOTSUPP
	}
	v.moving.RLock()
	defer v.moving.RUnlock()
	if flags&unix.O_CREAT != 0 && strings.HasSuffix(name.Path, "/") {
		parent := v.locate(name, false)
		parent.release()
		return Opened{}, cmp.Or(parent.err, error(unix.EISDIR))
	}
	loc := v.find(name, flags&unix.O_NOFOLLOW == 0 && !exclusive)
	defer loc.release()
	writes := flags&(unix.O_ACCMODE|unix.O_CREAT|unix.O_TRUNC) != unix.O_RDONLY
	if path.Dir(loc.path) == "/proc/self/fd" && flags&(unix.O_NOFOLLOW|unix.O_EXCL) == 0 && name.File != nil {
		return reopenDeleted(name, path.Base(loc.path), flags)
	}
	if isKernels(loc.path) || !writes && v.isSystem(loc.path) {
		return Opened{}, ErrNotDecided
	}
	if !writes && v.isSetting(loc.path) && !v.admits(policy.FSRead, loc.path) {
		return Opened{}, unix.ENOENT
	}
	found, err := loc.mode()
	switch { // What fails whatever policy says is not put to it, and so does not count.
	case isAbsent(err) && (flags&unix.O_CREAT == 0 || loc.err != nil) && v.visible(loc.path):
		return Opened{}, err
	case err == nil && exclusive && v.visible(loc.path):
		return Opened{}, unix.EEXIST
	}
	if access != unix.O_WRONLY {
		if err := v.decide(policy.FSRead, loc.path); err != nil {
			return Opened{}, err
		}
	}
	if writes {
		if err := v.decideContent(loc.path); err != nil {
			return Opened{}, err
		}
	}
	if found&unix.S_IFMT == unix.S_IFIFO && flags&(unix.O_NONBLOCK|unix.O_DIRECTORY) == 0 && access != unix.O_RDWR {
		fd, err := loc.open(unix.O_PATH, 0)
		return Opened{FD: fd, Pipe: true}, err
	}
	fd, err := loc.open(flags&openFlags, mode&permissionBits)
	if err != nil {
		return Opened{}, err
	}
	return settle(fd, flags)
}

// reopenDeleted opens one of the caller's files that has no name to decide, such as a long here-document, for no
// more than it is open already.
func reopenDeleted(name Name, descriptor string, flags int) (Opened, error) {
	number, err := strconv.Atoi(descriptor)
	if err != nil {
		return Opened{}, ErrNotDecided
	}
	fd, err := name.File(number)
	if err != nil {
		return Opened{}, ErrNotDecided
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	has, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Nlink > 0 || has&unix.O_PATH != 0 {
		return Opened{}, ErrNotDecided
	}
	if has &= unix.O_ACCMODE; has != unix.O_RDWR && has != flags&unix.O_ACCMODE || has == unix.O_RDONLY && flags&unix.O_TRUNC != 0 {
		return Opened{}, unix.EACCES
	}
	reopened, err := unix.Open(held(fd), flags&openFlags|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return Opened{}, err
	}
	return settle(reopened, flags)
}

// settle takes away the O_NONBLOCK with which the broker opens every file, unless the caller asked for it.
func settle(fd, flags int) (Opened, error) {
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags&lastingFlags); err != nil {
		return Opened{}, cmp.Or(unix.Close(fd), err)
	}
	return Opened{FD: fd}, nil
}

// OpenPipe opens a named pipe once its other end is open. Between tries it calls wait, and gives up if that
// returns false: a thread that blocked in the kernel could not be called back.
func OpenPipe(pipe Opened, flags int, wait func() bool) (int, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(pipe.FD, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		return -1, cmp.Or(err, error(unix.EAGAIN))
	}
	for {
		fd, err := unix.Open(held(pipe.FD), flags&unix.O_ACCMODE|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err == unix.ENXIO && wait() {
			continue
		}
		if err != nil {
			return -1, err
		}
		for flags&unix.O_ACCMODE == unix.O_RDONLY && !hasWriter(fd) {
			if !wait() {
				return -1, cmp.Or(unix.Close(fd), error(unix.EINTR))
			}
		}
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, 0) // cannot fail on a pipe
		return fd, nil
	}
}

// hasWriter reports whether a pipe has a writer, or has had one since it was opened. It takes nothing from the pipe.
func hasWriter(fd int) bool {
	if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); ready > 0 {
		return true
	}
	var sink [2]int
	if unix.Pipe2(sink[:], unix.O_CLOEXEC) != nil {
		return false
	}
	defer unix.Close(sink[0])
	defer unix.Close(sink[1])
	_, err := unix.Tee(fd, sink[1], 1, unix.SPLICE_F_NONBLOCK)
	return err == unix.EAGAIN
}

// Inspect returns what a path would execute, without a decision. It is for the broker's own use.
func (v View) Inspect(name string) (Program, error) {
	loc := v.locate(Name{Path: name}, true)
	defer loc.release()
	program := Program{Path: loc.path, System: v.isSystem(loc.path)}
	if isKernels(loc.path) {
		return program, unix.EACCES
	}
	mode, err := loc.mode()
	if err != nil || mode&unix.S_IFMT != unix.S_IFREG || mode&0o111 == 0 {
		return program, cmp.Or(err, error(unix.EACCES))
	}
	fd, err := loc.open(unix.O_RDONLY, 0)
	if err != nil {
		return program, err
	}
	defer unix.Close(fd)
	head := make([]byte, headSize)
	n, err := unix.Read(fd, head)
	program.Head = string(head[:max(n, 0)])
	return program, err
}
