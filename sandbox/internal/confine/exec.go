//go:build linux && (amd64 || arm64)

package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// referABI is the first version of Landlock under which a file can be moved between directories.
const referABI = 2

// CanFenceExec reports whether the kernel's Landlock is new enough for [FenceExec].
func CanFenceExec() bool {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && abi >= referABI
}

// FenceExec refuses to execute any file but those at or below the allowed paths, which need not exist.
func FenceExec(allowed []string) error {
	attr := struct{ handled uint64 }{unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_REFER}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	defer unix.Close(int(ruleset))
	if err := grant(ruleset, "/", unix.LANDLOCK_ACCESS_FS_REFER); err != nil {
		return err
	}
	for _, path := range allowed {
		if err := grant(ruleset, path, unix.LANDLOCK_ACCESS_FS_EXECUTE); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return enforce(ruleset)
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
