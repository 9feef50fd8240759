// Package disk keeps sessions from filling a volume. A [Watch] enforces one session's quota, and a
// [Reserve] keeps part of the data directory's volume free for the service.
package disk

import (
	"io/fs"
	"math"

	"golang.org/x/sys/unix"
)

// Amount is a quantity of storage. Files counts inodes, so directories and links too.
type Amount struct{ Bytes, Files int64 }

func (a Amount) plus(b Amount) Amount { return Amount{a.Bytes + b.Bytes, a.Files + b.Files} }

// minus is never negative.
func (a Amount) minus(b Amount) Amount {
	return Amount{max(0, a.Bytes-b.Bytes), max(0, a.Files-b.Files)}
}

func (a Amount) atMost(b Amount) Amount { return Amount{min(a.Bytes, b.Bytes), min(a.Files, b.Files)} }

func (a Amount) dividedBy(n int64) Amount { return Amount{a.Bytes / n, a.Files / n} }

// exceeds reports whether a is more than b in either unit.
func (a Amount) exceeds(b Amount) bool { return a.Bytes > b.Bytes || a.Files > b.Files }

// space is a volume's size, and what an ordinary user may still take. Both have zero Files on a
// filesystem that does not count inodes.
type space struct{ size, free Amount }

// Free returns what may still be written to the volume that dir is on.
func Free(dir string) (Amount, error) {
	now, err := spaceAt(dir)
	return now.free, err
}

func spaceAt(dir string) (space, error) {
	var volume unix.Statfs_t
	if err := unix.Statfs(dir, &volume); err != nil {
		return space{}, &fs.PathError{Op: "statfs", Path: dir, Err: err}
	}
	block := blockBytes(&volume)
	if volume.Ffree > volume.Files || volume.Files > math.MaxInt64 { // CephFS, for one, says -1 for "no limit"
		volume.Files, volume.Ffree = 0, 0
	}
	return space{
		size: Amount{int64(volume.Blocks) * block, int64(volume.Files)},
		free: Amount{int64(volume.Bavail) * block, int64(volume.Ffree)},
	}, nil
}
