package prepared

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func syncVolume(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(dir.Fd())), dir.Close())
}

// times returns when a file was last read, and when anything about it last changed.
func times(info fs.FileInfo) (read, changed time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return time.Unix(stat.Atim.Unix()), time.Unix(stat.Ctim.Unix())
}
