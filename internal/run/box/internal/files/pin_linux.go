package files

import (
	"strconv"

	"golang.org/x/sys/unix"
)

// pinDir holds on to a directory without opening it. The kernel fails it with ELOOP if any part of the
// path is a symbolic link, so what is held is what the path names.
func pinDir(path string) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
}

// chmodAt changes the mode of name and never of a link's target, which fchmodat(2) cannot promise.
func chmodAt(dir int, name string, mode uint32) error {
	fd, err := unix.Openat2(dir, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode)
}
