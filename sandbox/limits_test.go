package sandbox

import (
	"context"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
)

// delegated reports whether the host gives this user that control group.
func delegated(controller cgroup.Controller) bool {
	_, ok := cgroup.Find()[controller]
	return ok
}

func TestMemoryIsLimited(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.Limits.MemoryBytes = 256 << 20
		f.helper()
		if !delegated(cgroup.Memory) {
			f.claims("256MiB of memory for more than a moment (watched every 250ms", true)
			return
		}
		f.claims("256MiB of memory (held by a control group)", true)
		f.allows("$HELPER listen /tmp/socket", "")
		if _, exit := f.sh("exec $HELPER allocate"); exit != (Exit{Code: killed, OutOfMemory: true}) {
			t.Errorf("allocating twice the limit ends with %+v", exit)
		}
		if _, exit := f.sh("exit 1"); exit != (Exit{Code: 1}) {
			t.Errorf("the next failure is %+v", exit)
		}
	})
}

func TestProcessesAreLimited(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.Limits.PIDs = 40
		if !delegated(cgroup.PIDs) {
			f.claims("40 processes and threads for more than a moment (watched every 250ms", true)
			return
		}
		f.refuses("for i in $(seq 60); do sleep 600 & done", "fork")
		f.allows("for i in $(seq 10); do sleep 600 & done", "")
	})
}

func TestProcessorTimeIsLimited(t *testing.T) {
	testenv.Slow(t, "it runs a throttled command for two seconds")
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.Limits.CPUs = 0.1
		if !delegated(cgroup.CPU) {
			f.refusesToOpen("cannot enforce limits.cpus")
			return
		}
		f.open()
		// However busy the machine, 200 ms of processor time takes nearly two seconds at that rate.
		start := time.Now()
		output, _ := f.sh(`while read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/$$/stat; do
			if [ $((user + system)) -ge 20 ]; then echo $((user + system)); break; fi; done`)
		if _, err := strconv.Atoi(output); err != nil || time.Since(start) < 1500*time.Millisecond {
			t.Errorf("it used %q ticks in %v", output, time.Since(start))
		}
	})
}

func TestLimitsAreNotRlimits(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.allows("ulimit -v; ulimit -d", "unlimited\nunlimited")
	})
}

func TestACommandCannotLeaveItsControlGroup(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.Filesystem.Unrestricted = true
		f.allows("test -d /sys/fs/cgroup; find /sys/fs/cgroup -maxdepth 2 -name cgroup.procs -writable 2>/dev/null || true", "")
	})
}

func TestWithoutControlGroupsOnlyProcessorTimeIsNotHeld(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		explicit := f.spec()
		explicit.Limits.CPUs = 1
		_, err := open(t.Context(), explicit, func(ctx context.Context, spec Spec) (*instance, error) {
			return startJail(ctx, spec, jailConfig(spec, false), cgroup.Host{}.NewGroup(), jailFacts{})
		})
		if err == nil || !strings.Contains(err.Error(), "cannot enforce limits.cpus") || !strings.Contains(err.Error(), "Delegate=yes") {
			t.Errorf("an explicit limit gives %v", err)
		}
		f.openWithoutControlGroups()
		f.allows("echo runs", "runs")
		f.claims("4GiB of memory for more than a moment (watched", true)
		f.claims("4096 processes and threads for more than a moment (watched", true)
		f.claims("4 processors", false)
	})
}

func TestImpossibleLimitsAreRefusedByName(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		key    string
		limits Limits
	}{
		{"limits.memory", Limits{MemoryBytes: 512}},
		{"limits.cpus", Limits{CPUs: 0.001}},
		{"limits.cpus", Limits{CPUs: math.NaN()}},
		{"limits.pids", Limits{PIDs: -1}},
		{"limits.disk", Limits{DiskBytes: 4096}},
	} {
		_, err := Open(t.Context(), Spec{Mode: Claude, Workspace: os.TempDir(), Scratch: t.TempDir(), Limits: test.limits})
		if err == nil || !strings.Contains(err.Error(), test.key+" is too low") {
			t.Errorf("%+v gives %v", test.limits, err)
		}
	}
}
