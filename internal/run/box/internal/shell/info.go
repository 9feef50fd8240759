package shell

import (
	"io/fs"
	"syscall"
	"time"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// info is an entry as an [fs.FileInfo].
type info struct{ entry wire.Entry }

// identity has the names by which the library looks into [fs.FileInfo.Sys].
type identity struct {
	NodeID, Dev, Ino, Nlink uint64
	Blocks                  int64
}

func (i info) Name() string       { return i.entry.Name }
func (i info) Size() int64        { return i.entry.Size }
func (i info) ModTime() time.Time { return time.Unix(0, i.entry.Modified) }
func (i info) IsDir() bool        { return i.entry.IsDir() }

func (i info) Sys() any {
	const blockSize, pageSize = 512, 4096
	pages := (i.entry.Size + pageSize - 1) / pageSize
	device, inode := uint64(i.entry.Device), uint64(i.entry.Inode)
	return &identity{NodeID: device<<48 ^ inode, Dev: device, Ino: inode, Nlink: uint64(i.entry.Links), Blocks: pages * pageSize / blockSize}
}

func (i info) Mode() fs.FileMode {
	mode := fs.FileMode(i.entry.Mode) & fs.ModePerm
	if i.entry.Mode&syscall.S_ISVTX != 0 {
		mode |= fs.ModeSticky
	}
	switch i.entry.Mode & syscall.S_IFMT {
	case syscall.S_IFREG:
		return mode
	case syscall.S_IFDIR:
		return mode | fs.ModeDir
	case syscall.S_IFLNK:
		return mode | fs.ModeSymlink
	case syscall.S_IFIFO:
		return mode | fs.ModeNamedPipe
	case syscall.S_IFSOCK:
		return mode | fs.ModeSocket
	default:
		return mode | fs.ModeDevice
	}
}
