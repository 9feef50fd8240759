package control

import (
	"io/fs"
	"syscall"
)

// Mount is a path that must be a mount point, reached through no link.
type Mount struct {
	Path string
	// File, unless it is zero, is what must be mounted there.
	File FileID
}

// FileID tells one file from every other.
type FileID struct{ Device, Inode uint64 }

// Identify returns the identity of a file of the operating system's.
func Identify(info fs.FileInfo) FileID {
	stat := info.Sys().(*syscall.Stat_t)
	return FileID{uint64(stat.Dev), stat.Ino} //nolint:unconvert // the type differs from system to system
}
