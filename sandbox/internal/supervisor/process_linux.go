package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// becomeInit makes this process adopt every orphan below it, and closes its memory and
// descriptors to the commands, which have the same user id.
func becomeInit() error {
	if err := sealDescriptors(); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("forbid tracing: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("adopt orphans: %w", err)
	}
	return nil
}

// sealDescriptors keeps from commands whatever the service's own parent left open.
func sealDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

func commandAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// killOrphans kills every other process of a PID namespace that this process leads. Elsewhere, or if
// some are spared, it kills its other children. Theirs then become its own, for the next call.
func killOrphans(spared forks) {
	if os.Getpid() == 1 && len(spared) == 0 {
		_ = syscall.Kill(-1, syscall.SIGKILL)
		return
	}
	for _, pid := range children(spared) {
		_ = syscall.Kill(-pid, syscall.SIGKILL) // its group, if it leads one
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// children lists those that are not spared. A child that forks and exits meanwhile is still listed,
// since nothing reaps it.
func children(spared forks) []int {
	self := os.Getpid()
	return slices.DeleteFunc(processes(), func(pid int) bool { return spared[pid] || parentOf(pid) != self })
}

func parentOf(pid int) int {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	// The name comes first, in parentheses, and may hold anything. State and parent follow.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

// processes lists the process ids that are visible from here.
func processes() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
