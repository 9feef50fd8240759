package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func blockBytes(volume *unix.Statfs_t) int64 { return volume.Frsize }

func isInMemory(path string) bool {
	var volume unix.Statfs_t
	return unix.Statfs(path, &volume) == nil && volume.Type == unix.TMPFS_MAGIC
}

// allocate gives file its blocks without writing them, where the filesystem can.
func allocate(file *os.File, size int64) error {
	if unix.Fallocate(int(file.Fd()), 0, 0, size) == nil {
		return nil
	}
	return writeNoise(file, size)
}
