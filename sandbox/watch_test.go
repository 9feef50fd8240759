package sandbox

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// isStopped requires a limit to end the sandbox that runs script.
func (f *fixture) isStopped(script string, want LimitError) {
	f.tb.Helper()
	ctx, cancel := context.WithTimeout(f.tb.Context(), time.Minute)
	defer cancel()
	var output bytes.Buffer
	exit, err := f.open().Run(ctx, Cmd{Args: []string{"sh", "-ec", script}, Stdout: &output, Stderr: &output})
	if got, ok := errors.AsType[*LimitError](err); !ok || *got != want {
		f.tb.Errorf("%s\nexit %d with %q and %#v, want %#v", script, exit.Code, &output, err, want)
	}
}

const (
	write9MiB = "head -c 9437184 /dev/zero"
	// outlastAPoll leaves time for a limit that is watched to end a command wrongly.
	outlastAPoll = "sleep 0.8"
)

func pastDiskLimit(largest string) LimitError {
	return LimitError{Limit: LimitDisk, Amount: "8MiB", Largest: largest}
}

func TestDiskLimitCoversWorkspaceHomeAndTemp(t *testing.T) {
	t.Parallel()
	forEach(t, allSubjects(), func(t *testing.T, f *fixture) {
		t.Parallel()
		f.Limits.DiskBytes = 8 << 20
		f.claims("keeping more than 8MiB or 2000000 files in the workspace, home and temp (watched", true)
		f.allows("head -c 5000000 /dev/zero >build.log; head -c 2000000 /dev/zero >$HOME/cache", "")
		f.isStopped("trap '' TERM; head -c 2000000 /dev/zero >$TMPDIR/scratch; sleep 600", pastDiskLimit("build.log"))
		f.isStopped("true", pastDiskLimit("build.log"))
	})
}

func TestDiskLimitIsNotEscaped(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ script, largest string }{
		"ending at once":       {write9MiB + " >$HOME/big", "$HOME/big"},
		"preallocating":        {"touch $TMPDIR/big; fallocate --keep-size -l 9M $TMPDIR/big", "$TMPDIR/big"},
		"small files":          {"mkdir -p out/parts; cd out/parts; " + write9MiB + " | split -b 65536", "out/parts"},
		"a locked directory":   {"mkdir -p a/b; exec >a/b/big; chmod 0 a/b a .; " + write9MiB, "a/b/big"},
		"a deleted, open file": {"exec >big; rm big; " + write9MiB + "; sleep 600", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			inJail(t, func(t *testing.T, f *fixture) {
				f.Limits.DiskBytes = 8 << 20
				t.Cleanup(func() {
					for _, dir := range []string{"", "/a", "/a/b"} {
						_ = os.Chmod(f.Workspace+dir, 0o700)
					}
				})
				f.isStopped(test.script, pastDiskLimit(test.largest))
			})
		})
	}
}

func TestDiskLimitCountsOnlyWhatIsStored(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.Limits.DiskBytes = 8 << 20
		f.allows("head -c 3000000 /dev/zero >one; for i in 1 2 3 4 5; do ln one name$i; done; truncate -s 1T sparse; ln -s /usr system; mkdir locked; chmod 0 locked", "")
		f.allows("stat -c %a locked", "0")
	})
}

func TestDiskLimitOfALastingWorkspaceCountsWhatIsAdded(t *testing.T) {
	testenv.Slow(t, "it writes a large file and waits for several polls")
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.Throwaway, f.Limits.DiskBytes = false, 8<<20
		f.write("data/session/work/dataset", strings.Repeat("x", 40<<20))
		time.Sleep(50 * time.Millisecond) // a file's time is only as exact as the kernel's tick
		f.claims("adding more than 8MiB", true)
		f.allows("head -c 5000000 /dev/zero >result; "+outlastAPoll, "")
		// A second file could be stopped while it was still the smaller one.
		f.isStopped(write9MiB+" >>result; sleep 600", pastDiskLimit("result"))
	})
}

func TestOfflineSandboxWorksPastTheDiskLimit(t *testing.T) {
	t.Parallel()
	forEach(t, allSubjects(), func(t *testing.T, f *fixture) {
		t.Parallel()
		f.Limits.DiskBytes = 8 << 20
		f.isStopped(write9MiB+" >big", pastDiskLimit("big"))
		f.must(f.sandbox.Close())
		f.Spec, f.sandbox = f.Offline(), nil
		f.Scratch = f.mkdir("data/session/offline")
		f.allows("cp big copy; "+outlastAPoll, "")
	})
}

// openWithoutControlGroups opens the fixture's jail as on a host that delegates none.
func (f *fixture) openWithoutControlGroups() {
	f.tb.Helper()
	f.openAltered(cgroup.Host{}, func(*jail.Config) {})
}

func TestWatchedMemory(t *testing.T) {
	testenv.Slow(t, "it fills memory four times")
	t.Parallel()
	for name, script := range map[string]string{
		"one process":       "$HELPER hold private 200",
		"several processes": "for i in 1 2 3; do setsid $HELPER hold private 60 & done; wait",
		"shared memory":     "$HELPER hold shared 200",
		"a tmpfs":           "head -c 200000000 /dev/zero >/dev/shm/big; sleep 600",
	} {
		t.Run(name, func(t *testing.T) {
			inJail(t, func(_ *testing.T, f *fixture) {
				f.Limits.MemoryBytes = 128 << 20
				f.helper()
				f.openWithoutControlGroups()
				f.isStopped(script, LimitError{Limit: LimitMemory, Amount: "128MiB"})
			})
		})
	}
}

func TestWatchedMemoryCountsASharedPageOnce(t *testing.T) {
	testenv.Slow(t, "it fills memory and waits for several polls")
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.Limits.MemoryBytes = 128 << 20
		f.openWithoutControlGroups()
		f.allows(`big=$(head -c 20000000 /dev/zero | tr '\0' x); for i in $(seq 20); do (`+outlastAPoll+`; true) & done; wait`, "")
	})
}

func TestWatchedProcessesEndOnlyTheirOwnSandbox(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		neighbour := newFixture(t, jailed())
		f.Limits.PIDs, neighbour.Limits.PIDs = 60, 60
		f.openWithoutControlGroups()
		neighbour.openWithoutControlGroups()
		f.allows("for i in $(seq 20); do sleep 600 & done; "+outlastAPoll, "")
		f.isStopped("for i in $(seq 70); do (setsid sleep 600 &); done; sleep 600", LimitError{Limit: LimitProcesses, Amount: "60"})
		neighbour.allows("echo runs", "runs")
	})
}

func TestWatchedLimitsCoverTheChildrenOfABox(t *testing.T) {
	t.Parallel()
	forEach(t, []subject{boxed()}, func(t *testing.T, f *fixture) {
		if delegated(cgroup.PIDs) {
			t.Skip("this user has a control group")
		}
		f.Limits.PIDs, f.Filesystem.Exec = 60, nil
		f.Broker = &Broker{Aliases: f.serveSocket("data/aliases"), Proxy: f.serveSocket("data/proxy")}
		program := Program{Name: "many", Command: []string{"sh", "-c", "for i in $(seq 70); do sleep 600 & done; wait"}}
		f.Programs = []Program{program}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, _ = f.open().Spawn(ctx, Child{Cmd: Cmd{Args: program.Command}, Program: &program, Env: []string{"PATH=" + hostPath()}})
		f.isStopped("true", LimitError{Limit: LimitProcesses, Amount: "60"})
	})
}

func TestAForkLoopMeetsAWallBehindTheWatchedLimit(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		if os.Geteuid() == 0 || processRlimit(1) == 0 {
			t.Skip("the kernel would not hold this user to RLIMIT_NPROC")
		}
		f.Limits.PIDs = 30
		f.openWithoutControlGroups()
		// The script may end at the wall before the limit is seen, or be ended first.
		_, _ = f.sandbox.Run(t.Context(), Cmd{Args: []string{"sh", "-c", "for i in $(seq 200); do sleep 600 & echo >>started; done"}})
		if started := len(f.read("data/session/work/started")); started < 10 || started > 60 {
			t.Errorf("%d processes were started", started)
		}
	})
}
