package purge

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// ChmodDir changes the mode of a directory in parent, and follows no link. Before Linux 6.6
// there is no flag for that, so it goes through a descriptor.
func ChmodDir(parent int, name string, mode uint32) error {
	dir, err := unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(dir), mode)
}
