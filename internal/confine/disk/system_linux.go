package disk

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func blockBytes(volume *unix.Statfs_t) int64 { return volume.Frsize }

func isInMemory(path string) bool {
	var volume unix.Statfs_t
	return unix.Statfs(path, &volume) == nil && volume.Type == unix.TMPFS_MAGIC
}

// chmodDir does not follow a link that has taken the directory's place.
func chmodDir(parent int, name string, mode uint32) error {
	fd, err := unix.Openat(parent, name, unix.O_PATH|openDir, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode)
}

// allocate gives file its blocks without writing them, where the filesystem can.
func allocate(file *os.File, size int64) error {
	if unix.Fallocate(int(file.Fd()), 0, 0, size) == nil {
		return nil
	}
	return writeNoise(file, size)
}
