package calls

import "golang.org/x/sys/unix"

// legacyHandlers covers the older calls, which take no directory.
func legacyHandlers() map[uint32]handler {
	// No C library has made these for years.
	obsolete := func(*call) error { return unix.ENOSYS }
	return map[uint32]handler{
		unix.SYS_OPEN:      func(c *call) error { return c.open(c.name(cwd, 0), c.int(1), c.int(2)) },
		unix.SYS_CREAT:     func(c *call) error { return c.open(c.name(cwd, 0), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, c.int(1)) },
		unix.SYS_MKDIR:     func(c *call) error { return c.mkdir(c.name(cwd, 0), c.int(1)) },
		unix.SYS_MKNOD:     func(c *call) error { return c.mknod(c.name(cwd, 0), c.int(1)) },
		unix.SYS_UNLINK:    func(c *call) error { return c.remove(c.name(cwd, 0), 0) },
		unix.SYS_RMDIR:     func(c *call) error { return c.remove(c.name(cwd, 0), unix.AT_REMOVEDIR) },
		unix.SYS_SYMLINK:   func(c *call) error { return c.symlink(c.text(0), c.name(cwd, 1)) },
		unix.SYS_LINK:      func(c *call) error { return c.link(c.name(cwd, 0), c.name(cwd, 1), 0) },
		unix.SYS_RENAME:    func(c *call) error { return c.rename(c.name(cwd, 0), c.name(cwd, 1), 0) },
		unix.SYS_CHMOD:     func(c *call) error { return c.alter(c.subject(cwd, 0, 0), chmod(c.int(1))) },
		unix.SYS_CHOWN:     func(c *call) error { return c.chown(c.subject(cwd, 0, 0), c.int(1), c.int(2)) },
		unix.SYS_LCHOWN:    func(c *call) error { return c.chown(c.subject(cwd, 0, unix.AT_SYMLINK_NOFOLLOW), c.int(1), c.int(2)) },
		unix.SYS_UTIME:     obsolete,
		unix.SYS_UTIMES:    obsolete,
		unix.SYS_FUTIMESAT: obsolete,
	}
}
