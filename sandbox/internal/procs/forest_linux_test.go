package procs

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// startFamily starts a shell with two children, and returns once they exist.
func startFamily(t *testing.T, files ...*os.File) int {
	t.Helper()
	cmd := exec.Command("sh", "-c", "sleep 600 & sleep 600 & echo; wait")
	cmd.SysProcAttr, cmd.ExtraFiles = &syscall.SysProcAttr{Setpgid: true}, files
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	if _, err := bufio.NewReader(output).ReadByte(); err != nil {
		t.Fatal(err)
	}
	return cmd.Process.Pid
}

func TestForestHasItsRootsDescendantsAndNoOthers(t *testing.T) {
	var forest Forest
	first, second := startFamily(t), startFamily(t)
	has := func(want int64) {
		t.Helper()
		if got := Tasks(forest.Processes()); got != want {
			t.Errorf("the forest has %d tasks, want %d", got, want)
		}
	}
	forest.Add(first)
	has(3)
	remove := forest.Add(second)
	has(6)
	remove()
	has(3)
}

func TestPauseStopsOnlyTheForestUntilItIsResumed(t *testing.T) {
	var paused, other Forest
	paused.Add(startFamily(t))
	other.Add(startFamily(t))
	awaitStopped := func(forest *Forest, want int) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			stopped := slices.DeleteFunc(forest.Processes(), func(p Process) bool { return !p.stopped })
			if len(stopped) == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("%d processes are stopped, want %d", len(stopped), want)
			}
		}
	}
	resume := paused.Pause()
	awaitStopped(&paused, 3)
	awaitStopped(&other, 0)
	resume()
	awaitStopped(&paused, 0)
}

func TestAMemoryFileCountsOnceHoweverManyHaveItOpen(t *testing.T) {
	fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC)
	if err != nil {
		t.Fatal(err)
	}
	file := os.NewFile(uintptr(fd), "test")
	defer file.Close()
	if _, err := file.Write(make([]byte, 4<<20)); err != nil {
		t.Fatal(err)
	}
	var forest Forest
	forest.Add(startFamily(t, file))
	if got := MemoryFiles(forest.Processes()); got != 4<<20 {
		t.Errorf("got %d bytes, want 4 MiB", got)
	}
}
