package testenv

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// SmallVolume mounts a tmpfs of that size at dir until the test ends, for a test to fill. It skips the
// test if this user may not mount one.
func SmallVolume(tb testing.TB, dir string, bytes, inodes int64) {
	tb.Helper()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		tb.Fatal(err)
	}
	if err := unix.Mount("paddock-test", dir, "tmpfs", 0, fmt.Sprintf("size=%d,nr_inodes=%d,mode=700", bytes, inodes)); err != nil {
		tb.Skipf("cannot mount a tmpfs, which needs root: %v", err)
	}
	tb.Cleanup(func() {
		if err := unix.Unmount(dir, unix.MNT_DETACH); err != nil {
			tb.Error(err)
		}
	})
}
