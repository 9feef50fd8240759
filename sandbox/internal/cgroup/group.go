package cgroup

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	groupPrefix = "paddock-sandbox-"
	// Period is the time, in microseconds, of which a limit on [CPU] is a share. One processor is one Period.
	Period = 100_000
	// staleAge is far longer than a group stays empty while its sandbox starts.
	staleAge      = time.Minute
	removeTimeout = 2 * time.Second
)

// Group is one sandbox's control group: a directory in each hierarchy that limits it.
type Group struct {
	host Host
	name string
	made []parent
	// throttles says that the limit on [CPU] is below what the host has, and started that a process has been put in the group.
	throttles bool
	started   atomic.Bool
}

// NewGroup returns a group without limits, which is nothing on the host yet.
func (h Host) NewGroup() *Group { return &Group{host: h, name: groupPrefix + rand.Text()} }

// Limit bounds a controller, in bytes, shares of [Period] or tasks.
func (g *Group) Limit(controller Controller, amount int64) error {
	parent, ok := g.host[controller]
	if !ok {
		return errNotDelegated
	}
	if err := parent.enable(controller); err != nil {
		return err
	}
	dir := filepath.Join(parent.dir, g.name)
	if !slices.Contains(g.made, parent) {
		removeStale(parent.dir)
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
		g.made = append(g.made, parent)
	}
	g.throttles = g.throttles || controller == CPU && amount < int64(runtime.NumCPU())*Period
	value := strconv.FormatInt(amount, 10)
	switch {
	case controller == PIDs:
		return write(dir, "pids.max", value)
	case controller == CPU && parent.unified:
		return write(dir, "cpu.max", value+" "+strconv.Itoa(Period))
	case controller == CPU:
		return errors.Join(write(dir, "cpu.cfs_period_us", strconv.Itoa(Period)), write(dir, "cpu.cfs_quota_us", value))
	case parent.unified:
		return errors.Join(write(dir, "memory.max", value), limitSwap(dir, "memory.swap.max", "0"))
	default:
		return errors.Join(write(dir, "memory.limit_in_bytes", value), limitSwap(dir, "memory.memsw.limit_in_bytes", value))
	}
}

// limitSwap does nothing where the kernel does not account for swap.
func limitSwap(dir, name, value string) error {
	if _, err := os.Stat(filepath.Join(dir, name)); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return write(dir, name, value)
}

// OutOfMemoryKills counts the group's processes that the kernel has killed for want of memory.
func (g *Group) OutOfMemoryKills() int {
	parent, ok := g.host[Memory]
	if !ok {
		return 0
	}
	name := "memory.oom_control"
	if parent.unified {
		name = "memory.events"
	}
	fields := readFields(filepath.Join(parent.dir, g.name), name)
	i := slices.Index(fields, "oom_kill")
	if i < 0 || i+1 == len(fields) {
		return 0
	}
	kills, _ := strconv.Atoi(fields[i+1])
	return kills
}

// Remove deletes the group, allowing its last processes a moment to go.
func (g *Group) Remove() error {
	var errs []error
	deadline := time.Now().Add(removeTimeout)
	for _, parent := range g.made {
		dir := filepath.Join(parent.dir, g.name)
		err := os.Remove(dir)
		for errors.Is(err, syscall.EBUSY) && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
			err = os.Remove(dir)
		}
		if !errors.Is(err, os.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	g.made = nil
	return errors.Join(errs...)
}

// removeStale clears up after a service that was killed. The kernel refuses to remove a group in use.
func removeStale(dir string) {
	groups, _ := filepath.Glob(filepath.Join(dir, groupPrefix+"*"))
	for _, group := range groups {
		if info, err := os.Stat(group); err == nil && time.Since(info.ModTime()) > staleAge {
			_ = os.Remove(group)
		}
	}
}
