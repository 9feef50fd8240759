package sandbox

import (
	"cmp"
	"fmt"
	"math"

	"github.com/docker/go-units"

	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
)

// DefaultLimits returns what the zero fields of [Limits] stand for.
func DefaultLimits() Limits { return Limits{MemoryBytes: 4 << 30, CPUs: 4, PIDs: 4096} }

func (l Limits) orDefaults() Limits {
	d := DefaultLimits()
	return Limits{cmp.Or(l.MemoryBytes, d.MemoryBytes), cmp.Or(l.CPUs, d.CPUs), cmp.Or(l.PIDs, d.PIDs)}
}

// check refuses a limit under which the init itself could not start, or that the kernel would not take.
func (l Limits) check() error {
	tooLow := func(key, least string) error {
		return fmt.Errorf("%s is too low for a sandbox to start: give at least %s, or leave it out to get the default", key, least)
	}
	switch l = l.orDefaults(); {
	case l.MemoryBytes < 16<<20:
		return tooLow("limits.memory", "16MiB")
	case l.CPUs < 0.01 || math.IsNaN(l.CPUs):
		return tooLow("limits.cpus", "0.01")
	case l.PIDs < 16:
		return tooLow("limits.pids", "16")
	}
	return nil
}

// limit is one field of Limits.
type limit struct {
	key        string
	explicit   bool
	controller cgroup.Controller
	amount     int64
	// text completes "using more than …".
	text string
}

func (l Limits) each() []limit {
	v := l.orDefaults()
	processors := fmt.Sprintf("%g processors", v.CPUs)
	if v.CPUs == 1 {
		processors = "1 processor"
	}
	return []limit{
		{"limits.memory", l.MemoryBytes != 0, cgroup.Memory, v.MemoryBytes, units.BytesSize(float64(v.MemoryBytes)) + " of memory"},
		{"limits.cpus", l.CPUs != 0, cgroup.CPU, int64(v.CPUs * cgroup.Period), processors},
		{"limits.pids", l.PIDs != 0, cgroup.PIDs, v.PIDs, fmt.Sprintf("%d processes and threads", v.PIDs)},
	}
}

// apply returns the controllers that it could limit. Only an explicit limit is worth failing for.
func (l Limits) apply(group *cgroup.Group) ([]cgroup.Controller, error) {
	var limited []cgroup.Controller
	for _, limit := range l.each() {
		err := group.Limit(limit.controller, limit.amount)
		if err == nil {
			limited = append(limited, limit.controller)
		} else if limit.explicit {
			return nil, fmt.Errorf("cannot enforce %s: %w; remove the limit, or run Paddock under systemd with Delegate=yes "+
				"(systemd-run --user --scope -p Delegate=yes paddock …)", limit.key, err)
		}
	}
	return limited, nil
}
