package sandbox

import (
	"context"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// limited reports whether the host lets this user enforce the fixture's one limit. If it does not, the
// sandbox must refuse to open.
func (f *fixture) limited(controller cgroup.Controller, key string) bool {
	f.tb.Helper()
	if _, ok := cgroup.Find()[controller]; ok {
		return true
	}
	f.tb.Logf("this user has no %s control group, so only the refusal is tested", controller)
	f.refusesToOpen("cannot enforce " + key)
	return false
}

func TestMemoryIsLimited(t *testing.T) {
	inJail(t, func(t *testing.T, f *fixture) {
		f.Limits.MemoryBytes = 256 << 20
		f.helper()
		if !f.limited(cgroup.Memory, "limits.memory") {
			return
		}
		f.claims("256MiB of memory", true)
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
	inJail(t, func(_ *testing.T, f *fixture) {
		f.Limits.PIDs = 40
		if !f.limited(cgroup.PIDs, "limits.pids") {
			return
		}
		f.refuses("for i in $(seq 60); do sleep 600 & done", "fork")
		f.allows("for i in $(seq 10); do sleep 600 & done", "")
	})
}

func TestProcessorTimeIsLimited(t *testing.T) {
	inJail(t, func(t *testing.T, f *fixture) {
		f.Limits.CPUs = 0.1
		if !f.limited(cgroup.CPU, "limits.cpus") {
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
	inJail(t, func(_ *testing.T, f *fixture) {
		f.allows("ulimit -v; ulimit -d", "unlimited\nunlimited")
	})
}

func TestACommandCannotLeaveItsControlGroup(t *testing.T) {
	inJail(t, func(_ *testing.T, f *fixture) {
		f.Filesystem.Unrestricted = true
		f.allows("test -d /sys/fs/cgroup; find /sys/fs/cgroup -maxdepth 2 -name cgroup.procs -writable 2>/dev/null || true", "")
	})
}

func TestWithoutControlGroupsOnlyDefaultLimitsRun(t *testing.T) {
	inJail(t, func(t *testing.T, f *fixture) {
		explicit := f.spec()
		explicit.Limits.PIDs = 100
		_, err := open(t.Context(), explicit, func(ctx context.Context, spec Spec) (*instance, error) {
			return startJail(ctx, spec, jailConfig(spec, false), cgroup.Host{}.NewGroup(), jailFacts{})
		})
		if err == nil || !strings.Contains(err.Error(), "cannot enforce limits.pids") || !strings.Contains(err.Error(), "Delegate=yes") {
			t.Errorf("an explicit limit gives %v", err)
		}
		f.openAltered(cgroup.Host{}, func(*jail.Config) {})
		f.allows("echo runs", "runs")
		for _, limit := range []string{"4GiB of memory", "4 processors", "4096 processes"} {
			f.claims(limit, false)
		}
	})
}

func TestImpossibleLimitsAreRefusedByName(t *testing.T) {
	for _, test := range []struct {
		key    string
		limits Limits
	}{
		{"limits.memory", Limits{MemoryBytes: 512}},
		{"limits.cpus", Limits{CPUs: 0.001}},
		{"limits.cpus", Limits{CPUs: math.NaN()}},
		{"limits.pids", Limits{PIDs: -1}},
	} {
		_, err := Open(t.Context(), Spec{Mode: Claude, Workspace: os.TempDir(), Scratch: t.TempDir(), Limits: test.limits})
		if err == nil || !strings.Contains(err.Error(), test.key+" is too low") {
			t.Errorf("%+v gives %v", test.limits, err)
		}
	}
}
