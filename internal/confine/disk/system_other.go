//go:build !linux

package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func blockBytes(volume *unix.Statfs_t) int64 { return int64(volume.Bsize) }

func isInMemory(string) bool { return false }

func allocate(file *os.File, size int64) error { return writeNoise(file, size) }
