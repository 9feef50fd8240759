//go:build linux && (amd64 || arm64)

package calls

import (
	"errors"
	"maps"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/run/box/internal/files"
)

const (
	cwd = unix.AT_FDCWD
	// sandboxID is the user and the group of every process in a sandbox, and so of every file that it may change.
	sandboxID = 1000
	// pipePause is the longest time between looks for the other end of a named pipe.
	pipePause = 20 * time.Millisecond
)

// handler returns a call's result, unless that is [errAnswered].
type handler func(*call) error

func handlers() map[uint32]handler {
	table := map[uint32]handler{
		unix.SYS_OPENAT:     func(c *call) error { return c.open(c.name(c.int(0), 1), c.int(2), c.int(3)) },
		unix.SYS_TRUNCATE:   func(c *call) error { return c.truncate(c.name(cwd, 0), int64(c.Args[1])) },
		unix.SYS_MKDIRAT:    func(c *call) error { return c.mkdir(c.name(c.int(0), 1), c.int(2)) },
		unix.SYS_MKNODAT:    func(c *call) error { return c.mknod(c.name(c.int(0), 1), c.int(2)) },
		unix.SYS_UNLINKAT:   func(c *call) error { return c.remove(c.name(c.int(0), 1), c.int(2)) },
		unix.SYS_SYMLINKAT:  func(c *call) error { return c.symlink(c.text(0), c.name(c.int(1), 2)) },
		unix.SYS_LINKAT:     func(c *call) error { return c.link(c.name(c.int(0), 1), c.name(c.int(2), 3), c.int(4)) },
		unix.SYS_RENAMEAT:   func(c *call) error { return c.rename(c.name(c.int(0), 1), c.name(c.int(2), 3), 0) },
		unix.SYS_RENAMEAT2:  func(c *call) error { return c.rename(c.name(c.int(0), 1), c.name(c.int(2), 3), c.int(4)) },
		unix.SYS_FCHMOD:     func(c *call) error { return c.alter(subject{fd: c.int(0)}, chmod(c.int(1))) },
		unix.SYS_FCHMODAT:   func(c *call) error { return c.alter(c.subject(c.int(0), 1, 0), chmod(c.int(2))) },
		unix.SYS_FCHMODAT2:  func(c *call) error { return c.alter(c.subject(c.int(0), 1, c.int(3)), chmod(c.int(2))) },
		unix.SYS_FCHOWN:     func(c *call) error { return c.chown(subject{fd: c.int(0)}, c.int(1), c.int(2)) },
		unix.SYS_FCHOWNAT:   func(c *call) error { return c.chown(c.subject(c.int(0), 1, c.int(4)), c.int(2), c.int(3)) },
		unix.SYS_UTIMENSAT:  func(c *call) error { return c.alter(c.subject(c.int(0), 1, c.int(3)), setTimes(c.times(2))) },
		unix.SYS_FACCESSAT:  (*call).access,
		unix.SYS_FACCESSAT2: (*call).access,
		unix.SYS_EXECVE:     (*call).exec,
		// To execute a descriptor has no path to decide. The C library falls back on execve.
		unix.SYS_EXECVEAT: func(*call) error { return unix.ENOSYS },
	}
	maps.Copy(table, legacyHandlers())
	return table
}

func (c *call) open(name files.Name, flags, mode int) error {
	if flags&unix.O_PATH != 0 { // which only holds a name; the flags are in a register, and cannot change
		return files.ErrNotDecided
	}
	if flags&unix.O_CREAT != 0 {
		c.takeUmask()
	}
	if err := c.ready(); err != nil {
		return err
	}
	opened, err := c.server.view.Open(name, flags, uint32(mode))
	if err != nil {
		return err
	}
	if opened.Pipe {
		return c.later(func() error { return c.openPipe(opened, flags) })
	}
	defer unix.Close(opened.FD)
	if err := c.Give(opened.FD, flags); err != nil {
		return err
	}
	return errAnswered
}

func (c *call) openPipe(pipe files.Opened, flags int) error {
	defer unix.Close(pipe.FD)
	pause := time.Millisecond / 4
	fd, err := files.OpenPipe(pipe, flags, func() bool {
		pause = min(2*pause, pipePause)
		time.Sleep(pause)
		return c.Waiting()
	})
	if err != nil {
		return err
	}
	number, err := c.Add(fd, flags)
	if _ = unix.Close(fd); err != nil {
		return err
	}
	c.Return(number)
	return errAnswered
}

// neverContinued is for the calls that Landlock does not govern.
func neverContinued(err error) error {
	if errors.Is(err, files.ErrNotDecided) {
		return unix.EPERM
	}
	return err
}

func (c *call) truncate(name files.Name, size int64) error {
	if err := c.ready(); err != nil {
		return err
	}
	opened, err := c.server.view.Open(name, unix.O_WRONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return neverContinued(err)
	}
	defer unix.Close(opened.FD)
	return unix.Ftruncate(opened.FD, size)
}

func (c *call) mkdir(name files.Name, mode int) error {
	c.takeUmask()
	if err := c.ready(); err != nil {
		return err
	}
	return c.server.view.Mkdir(name, uint32(mode))
}

func (c *call) mknod(name files.Name, mode int) error {
	c.takeUmask()
	if err := c.ready(); err != nil {
		return err
	}
	return c.server.view.Mknod(name, uint32(mode))
}

func (c *call) remove(name files.Name, flags int) error {
	if err := c.ready(); err != nil {
		return err
	}
	return c.server.view.Remove(name, flags)
}

func (c *call) symlink(target string, name files.Name) error {
	if err := c.ready(); err != nil {
		return err
	}
	return c.server.view.Symlink(target, name)
}

func (c *call) link(original, name files.Name, flags int) error {
	if err := c.ready(); err != nil {
		return err
	}
	return c.server.view.Link(original, name, flags&unix.AT_SYMLINK_FOLLOW != 0)
}

func (c *call) rename(from, to files.Name, flags int) error {
	if err := c.ready(); err != nil {
		return err
	}
	return c.server.view.Rename(from, to, uint(flags))
}

// subject is the file of a call that takes a name or, without one, a descriptor.
type subject struct {
	name   files.Name
	follow bool
	fd     int
}

func (c *call) subject(dir, i, flags int) subject {
	if c.Args[i] == 0 {
		return subject{fd: dir}
	}
	spelt := c.text(i)
	if spelt == "" && flags&unix.AT_EMPTY_PATH != 0 {
		return subject{fd: dir}
	}
	return subject{name: c.nameFrom(dir, spelt), follow: flags&unix.AT_SYMLINK_NOFOLLOW == 0}
}

func (c *call) alter(s subject, change func(path string) error) error {
	if err := c.ready(); err != nil {
		return err
	}
	if s.name.Path != "" {
		return neverContinued(c.server.view.Alter(s.name, s.follow, change))
	}
	fd, err := c.File(s.fd)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return neverContinued(c.server.view.AlterOpen(fd, change))
}

// chmod refuses what would give the service's identity to any user of the host.
func chmod(mode int) func(string) error {
	return func(path string) error {
		var stat unix.Stat_t
		switch err := unix.Stat(path, &stat); {
		case err != nil:
			return err
		case stat.Mode&unix.S_IFMT == unix.S_IFLNK:
			return unix.EOPNOTSUPP
		case mode&unix.S_ISUID != 0, mode&unix.S_ISGID != 0 && stat.Mode&unix.S_IFMT != unix.S_IFDIR:
			return unix.EPERM
		}
		return unix.Chmod(path, uint32(mode))
	}
}

// times reads argument i as two times. It is nil, as the argument may be, for the present.
func (c *call) times(i int) []unix.Timespec {
	if c.Args[i] == 0 || c.err != nil {
		return nil
	}
	var times [2]unix.Timespec
	c.err = c.Read(c.Args[i], unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times)))
	return times[:]
}

func setTimes(times []unix.Timespec) func(string) error {
	return func(path string) error { return unix.UtimesNanoAt(cwd, path, times, 0) }
}

// chown changes nothing, since a sandbox has one user and one group.
func (c *call) chown(s subject, user, group int) error {
	if user != -1 && user != sandboxID || group != -1 && group != sandboxID {
		return unix.EPERM
	}
	if err := c.ready(); err != nil || s.name.Path == "" {
		return err
	}
	return neverContinued(c.server.view.Exists(s.name, s.follow))
}
