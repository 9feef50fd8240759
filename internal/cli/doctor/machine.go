package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"
)

// A session needs room for a mirror, a clone and whatever it builds.
const (
	leastDisk = 1 << 30
	ampleDisk = 10 << 30
)

func checkUser() Finding {
	if os.Geteuid() == 0 {
		return warn("user", "this runs as root, so whatever leaves a sandbox, or runs without one, has the whole machine").
			fix("run Paddock, and this command, as a user of its own; the systemd unit in docs/operators/deploying.md does")
	}
	return good("user", "this runs as user %d, not as root", os.Geteuid())
}

// nearest returns dir or, if that is yet to be made, the directory in which it would be.
func nearest(dir string) (string, error) {
	_, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return nearest(filepath.Dir(dir))
	}
	return dir, err
}

func checkDisk(dataDir string) Finding {
	var space unix.Statfs_t
	dir, err := nearest(dataDir)
	if err == nil {
		err = tryWriting(dir)
	}
	if err == nil {
		err = unix.Statfs(dir, &space)
	}
	if err != nil {
		return fail("disk", "%s cannot be written: %v", dataDir, err).fix("give the directory to Paddock's user, or change data_dir")
	}
	return judgeSpace(dataDir, float64(space.Bavail)*float64(space.Bsize))
}

func judgeSpace(dir string, free float64) Finding {
	finding := good("disk", "%s has %s free", dir, units.BytesSize(free))
	if free >= ampleDisk {
		return finding
	}
	if finding.Status = Warn; free < leastDisk {
		finding.Status = Fail
	}
	return finding.fix("free some space, shorten the periods under retention, or move data_dir to a larger disk")
}

func tryWriting(dir string) error {
	file, err := os.CreateTemp(dir, ".doctor-")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, "test")
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}

// otherOwner returns the user who owns dir or, if it is yet to be made, its parent, and whether that is
// somebody else.
func otherOwner(dir string) (uid int, other bool) {
	dir, _ = nearest(dir) // Its error comes again.
	info, err := os.Stat(dir)
	if err != nil {
		return 0, false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return 0, false
	}
	return int(stat.Uid), int(stat.Uid) != os.Geteuid()
}
