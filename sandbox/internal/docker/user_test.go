package docker

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// copyDescriptor holds the open file of path until the test ends, as a child does until its exec.
func copyDescriptor(t *testing.T, path string) {
	t.Helper()
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); target != path {
			continue
		}
		fd, _ := strconv.Atoi(filepath.Base(link))
		if copied, err := syscall.Dup(fd); err == nil {
			t.Cleanup(func() { _ = syscall.Close(copied) })
			return
		}
	}
	t.Fatalf("%s is not open", path)
}

func TestAReleasedDirectoryIsReclaimedWhileAProcessIsBeingStarted(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root lends a directory")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	release, err := User{UID: spareID, GID: spareID}.Acquire([]string{dir}, nil, true)
	if err != nil {
		t.Fatal(err)
	}
	copyDescriptor(t, dir)
	if Reclaim(dir) == nil {
		t.Error("a directory that is in use was reclaimed")
	}
	if err := release(); err != nil {
		t.Fatal(err)
	}
	if err := Reclaim(dir); err != nil {
		t.Error(err)
	}
}
