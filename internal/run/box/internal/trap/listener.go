//go:build linux && (amd64 || arm64)

package trap

import (
	"errors"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel's seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	notification struct {
		id     uint64
		thread uint32
		_      uint32
		number uint32
		_      uint32
		_      uint64
		args   [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	addition struct {
		id                             uint64
		flags, source, _, targetsFlags uint32
	}
)

// Call is a system call that waits for one answer. An answer to a caller that has been killed is dropped.
type Call struct {
	Number uint32
	Args   [6]uint64
	// Thread is the caller's id on the host. Whatever is learnt through it counts only if the call is then still [Call.Waiting].
	Thread int

	id       uint64
	listener uintptr
}

// Serve passes each call to handle until every filtered process has gone. It takes over the calling goroutine's
// thread for good, and gives it a umask of its own.
func Serve(listener *os.File, handle func(*Call)) error {
	runtime.LockOSThread()
	if err := errors.Join(unix.Unshare(unix.CLONE_FS), blockSignals()); err != nil {
		return err
	}
	fd := listener.Fd()
	// Since Linux 6.6 the caller and this thread can hand one processor back and forth.
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	for {
		var n notification
		_, err := unix.Poll(ready, -1)
		if err == nil && ready[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0 {
			return nil
		}
		if err == nil && ready[0].Revents&unix.POLLIN == 0 {
			continue
		}
		if err == nil {
			_, err = ioctl(fd, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n))
		}
		switch {
		case err == nil:
			handle(&Call{Number: n.number, Args: n.args, Thread: int(n.thread), id: n.id, listener: fd})
		case !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT): // the second says that the caller gave up
			return err
		}
	}
}

// blockSignals protects [Call.Give]: if a signal interrupted it, the caller's open would return 0.
func blockSignals() error {
	var blocked unix.Sigset_t
	blocked.Val[0] = 1<<31 - 1
	for _, fault := range []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP} {
		blocked.Val[0] &^= 1 << (fault - 1)
	}
	return unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, nil)
}

func ioctl(fd, request uintptr, argument unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// Waiting reports whether the caller is still there, and so whether its id has stayed its own.
func (c *Call) Waiting() bool {
	_, err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err == nil
}

// Return ends the call with a result.
func (c *Call) Return(value int) { _ = c.respond(response{value: int64(value)}) }

// Fail ends the call with an error.
func (c *Call) Fail(errno unix.Errno) { _ = c.respond(response{errno: -int32(errno)}) }

// Continue has the kernel make the call. It reads the arguments again, and they may have changed, so this
// is only for a call that is harmless whatever they are.
func (c *Call) Continue() { _ = c.respond(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) }

func (c *Call) respond(r response) error {
	r.id = c.id
	_, err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
	return err
}

// Give ends the call with a copy of fd as its result, unless it fails. Only [Serve]'s thread may use it.
func (c *Call) Give(fd, openFlags int) error {
	_, err := c.add(fd, openFlags, unix.SECCOMP_ADDFD_FLAG_SEND)
	return err
}

// Add gives the caller a copy of fd, and returns its number there. The call goes on waiting.
func (c *Call) Add(fd, openFlags int) (int, error) { return c.add(fd, openFlags, 0) }

func (c *Call) add(fd, openFlags int, flags uint32) (int, error) {
	a := addition{id: c.id, flags: flags, source: uint32(fd), targetsFlags: uint32(openFlags & unix.O_CLOEXEC)}
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&a))
}
