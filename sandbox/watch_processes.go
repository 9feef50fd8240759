package sandbox

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/sandbox/internal/procs"
)

const (
	// watchEvery is how often memory and processes are counted where no control group does it.
	watchEvery = 250 * time.Millisecond
	// descriptorsEvery is how often the processes' descriptors are searched for files in memory.
	descriptorsEvery = 2 * time.Second
	// confirmAfter outlasts the moment in which a process shares all its memory with a child that it is starting.
	confirmAfter = 25 * time.Millisecond
)

// processWatch enforces the memory and process limits that are not zero on a jail, or on all those of [Box] mode.
type processWatch struct {
	limits    Limits
	processes *procs.Forest
	disk      *diskWatch
	// memoryFiles is what the descriptors led to when they were last searched.
	memoryFiles int64
	searched    time.Time
}

func (w *processWatch) run(ctx context.Context, end context.CancelCauseFunc) {
	for wait, suspected := watchEvery, false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		switch limit := w.exceeded(suspected); {
		case limit == nil:
			wait, suspected = watchEvery, false
		case limit.Limit == LimitMemory && !suspected:
			wait, suspected = confirmAfter, true
		default:
			end(limit)
		}
	}
}

func (w *processWatch) exceeded(afresh bool) *LimitError {
	processes := w.processes.Processes()
	if most := w.limits.PIDs; most != 0 && procs.Tasks(processes) > most {
		return &LimitError{Limit: LimitProcesses, Amount: strconv.FormatInt(most, 10)}
	}
	most := w.limits.MemoryBytes
	if most == 0 {
		return nil
	}
	if afresh || time.Since(w.searched) >= descriptorsEvery {
		w.memoryFiles, w.searched = procs.MemoryFiles(processes), time.Now()
	}
	files, _ := procs.Mounted(processes, "/dev") // which holds /dev/shm
	files += w.memoryFiles + w.disk.InMemory()
	// Shared memory is often a mapping of those same files, and must not count twice.
	over := func(m procs.Memory) bool { return m.Anonymous+max(m.Shared, files) > most }
	if over(procs.Resident(processes)) && over(procs.Proportional(processes)) {
		return &LimitError{Limit: LimitMemory, Amount: units.BytesSize(float64(most))}
	}
	return nil
}

// processRlimit returns the RLIMIT_NPROC that keeps a fork loop from using up the host's process ids between
// two polls, or zero. Before Linux 5.14 that would count the user's processes outside the jail too.
func processRlimit(limit int64) int64 {
	var system unix.Utsname
	var major, minor int
	if limit == 0 || unix.Uname(&system) != nil {
		return 0
	}
	if _, err := fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor); err != nil || major*1000+minor < 5014 {
		return 0
	}
	return 2 * limit
}
