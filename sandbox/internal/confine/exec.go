//go:build linux && (amd64 || arm64)

package confine

import (
	"errors"

	"golang.org/x/sys/unix"
)

// referABI is the first version of Landlock under which a file can be moved between directories.
const referABI = 2

// FenceExec refuses to execute any file but those at or below the allowed paths, which need not exist.
func FenceExec(allowed []string) error {
	return fence(unix.LANDLOCK_ACCESS_FS_EXECUTE, allowed, mayBeAbsent)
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
