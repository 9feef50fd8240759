package prepared

import (
	"io/fs"
	"syscall"
	"time"
)

func syncVolume(string) error { return syscall.Sync() }

func times(info fs.FileInfo) (read, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return time.Unix(stat.Atimespec.Unix()), time.Unix(stat.Ctimespec.Unix())
}
