//go:build linux && (amd64 || arm64)

package confine

import (
	"errors"

	"golang.org/x/sys/unix"
)

// referABI is the first version of Landlock under which a file can be moved between directories.
const referABI = 2

// CanFenceExec reports whether the kernel's Landlock is new enough for [FenceExec].
func CanFenceExec() bool { return hasLandlock(referABI) }

// FenceExec refuses to execute any file but those at or below the allowed paths, which need not exist.
func FenceExec(allowed []string) error {
	return fence(unix.LANDLOCK_ACCESS_FS_EXECUTE, allowed, mayBeAbsent)
}

// SealFiles refuses the calls that alter a file through a descriptor that was opened only to read it.
func SealFiles() error {
	return install(append(legacySeals(),
		forbidden(unix.SYS_FCHMOD),
		forbidden(unix.SYS_FCHMODAT2),
		forbidden(unix.SYS_FCHOWN),
		forbidden(unix.SYS_FCHOWNAT),
		forbidden(unix.SYS_UTIMENSAT),
		forbidden(unix.SYS_FSETXATTR),
		forbidden(unix.SYS_FREMOVEXATTR),
		forbidden(unix.SYS_SETXATTRAT),
		forbidden(unix.SYS_REMOVEXATTRAT),
		forbidden(unix.SYS_FILE_SETATTR),
		withValue(unix.SYS_IOCTL, 1, unix.FS_IOC_SETFLAGS),
	))
}

// CheckMount returns the file at path, if path is a mount point and has no link in it.
func CheckMount(path string) (device, inode uint64, err error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return 0, 0, err
	}
	defer unix.Close(fd)
	var stat unix.Statx_t
	if err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_INO, &stat); err != nil {
		return 0, 0, err
	}
	if stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT == 0 {
		return 0, 0, errors.New("nothing is mounted there")
	}
	return unix.Mkdev(stat.Dev_major, stat.Dev_minor), stat.Ino, nil
}
