package sandbox

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/docker/go-units"

	"github.com/paddock-app/paddock/internal/confine/disk"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/docker"
)

// DefaultLimits returns what the zero fields of [Limits] stand for.
func DefaultLimits() Limits {
	return Limits{MemoryBytes: 4 << 30, CPUs: 4, PIDs: 4096, DiskBytes: disk.DefaultBytes}
}

func (l Limits) orDefaults() Limits {
	d := DefaultLimits()
	return Limits{cmp.Or(l.MemoryBytes, d.MemoryBytes), cmp.Or(l.CPUs, d.CPUs), cmp.Or(l.PIDs, d.PIDs), cmp.Or(l.DiskBytes, d.DiskBytes)}
}

// forEngine returns the limits that a container's engine enforces.
func (l Limits) forEngine() docker.Limits {
	l = l.orDefaults()
	return docker.Limits{MemoryBytes: l.MemoryBytes, CPUs: l.CPUs, PIDs: l.PIDs}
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
	case l.DiskBytes < 1<<20:
		return tooLow("limits.disk", "1MiB")
	}
	return nil
}

// limit is a field of Limits that a control group can enforce.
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

// apply returns the controllers that it could limit. Only an explicit limit that cannot be watched
// is worth failing for.
func (l Limits) apply(group *cgroup.Group) ([]cgroup.Controller, error) {
	var limited []cgroup.Controller
	for _, limit := range l.each() {
		err := group.Limit(limit.controller, limit.amount)
		if err == nil {
			limited = append(limited, limit.controller)
		} else if limit.explicit && !limit.canBeWatched() {
			return nil, fmt.Errorf("cannot enforce %s: %w; remove the limit, or run Paddock under systemd with Delegate=yes "+
				"(systemd-run --user --scope -p Delegate=yes paddock …)", limit.key, err)
		}
	}
	return limited, nil
}

func (l limit) canBeWatched() bool { return l.controller != cgroup.CPU }

// watched returns the limits that are left to watching when control groups enforce only these.
func (l Limits) watched(limited []cgroup.Controller) (watched Limits) {
	if !slices.Contains(limited, cgroup.Memory) {
		watched.MemoryBytes = l.orDefaults().MemoryBytes
	}
	if !slices.Contains(limited, cgroup.PIDs) {
		watched.PIDs = l.orDefaults().PIDs
	}
	return watched
}

// jailLimits says how each limit of a jail is enforced.
func (r *Row) jailLimits(limits Limits, limited func(cgroup.Controller) bool) {
	for _, limit := range limits.each() {
		switch using := "using more than " + limit.text; {
		case limited(limit.controller):
			r.stop(using + " (held by a control group)")
		case limit.canBeWatched():
			r.stop(fmt.Sprintf("%s for more than a moment (watched every %v, since the host delegates no control group for that)", using, watchEvery))
		default:
			r.allow(using + ", since the host delegates no control group for that")
		}
	}
}

// withDiskLimit adds the limit that every mode has to the first row about files.
func (p Posture) withDiskLimit(spec Spec) Posture {
	i := slices.IndexFunc(p.Rows, func(row Row) bool { return row.Area == AreaFilesystem })
	if i < 0 {
		return p
	}
	quota, verb := spec.diskQuota(), "keeping more than %s or %s in"
	if quota.AddedOnly {
		verb = "adding more than %s or %s to"
	}
	claim := fmt.Sprintf(verb, disk.Amount{Bytes: quota.Limit.Bytes}, disk.Amount{Files: quota.Limit.Files}) +
		" the workspace, home and temp (watched every few seconds, and sooner if the disk is filling)"
	p.Rows = slices.Clone(p.Rows)
	p.Rows[i].Enforced = append(slices.Clip(p.Rows[i].Enforced), claim)
	return p
}
