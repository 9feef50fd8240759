// Package procs looks at a sandbox's processes from outside, through Linux's /proc. Where there is no
// /proc it finds none.
package procs

import (
	"bytes"
	"maps"
	"os"
	"strconv"
	"sync"
	"time"
)

// forgetEvery bounds how long a process can pass for an unrelated one whose id it has taken.
const forgetEvery = 30 * time.Second

// Forest is some processes with all their descendants. Each root must adopt the orphans below it, or
// have a child that does. The zero Forest is empty, and it is safe for concurrent use.
type Forest struct {
	mu    sync.Mutex
	roots map[int]struct{}
	// known maps each process of the host to whether it is in the forest. Only those in it are read again.
	known map[int]bool
	// newest is the host's newest process id at the last listing, and forgot is when known was last emptied.
	newest string
	forgot time.Time
}

// Process is one process at one moment.
type Process struct {
	PID, Threads int
	parent       int
	stopped      bool
	// anonymous includes what is swapped out. It and shared count a page once for each process that maps it.
	anonymous, shared int64
}

// Add adds a root, until remove is called. It ignores zero, which stands for a process that cannot be seen.
func (f *Forest) Add(root int) (remove func()) {
	if root == 0 {
		return func() {}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.roots == nil {
		f.roots = map[int]struct{}{}
	}
	f.roots[root], f.newest = struct{}{}, ""
	// The root and its first children may already be cached as unrelated.
	maps.DeleteFunc(f.known, func(pid int, _ bool) bool { return pid >= root })
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.roots, root)
	}
}

// Processes returns the forest as it is now.
func (f *Forest) Processes() []Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	read := map[int]Process{}
	for _, pid := range f.candidates() {
		if process, ok := readProcess(pid); ok {
			read[pid] = process
		}
		delete(f.known, pid)
	}
	var members []Process
	for pid, process := range read {
		belongs, decided := f.decide(pid, read, len(read))
		if belongs {
			members = append(members, process)
		} else if !decided {
			f.newest = "" // its parent has just ended, so it is looked at again
		}
	}
	return members
}

// candidates returns the processes that belonged last time, and those that are new.
func (f *Forest) candidates() (pids []int) {
	if time.Since(f.forgot) > forgetEvery {
		f.known, f.newest, f.forgot = map[int]bool{}, "", time.Now()
	}
	for pid, belongs := range f.known {
		if belongs {
			pids = append(pids, pid)
		}
	}
	newest := newestPID()
	if newest == f.newest && newest != "" {
		return pids
	}
	f.newest = newest
	alive := make(map[int]bool, len(f.known))
	for _, name := range names("/proc") {
		if pid, err := strconv.Atoi(name); err == nil {
			if belongs, known := f.known[pid]; known {
				alive[pid] = belongs
			} else {
				pids = append(pids, pid)
			}
		}
	}
	f.known = alive
	return pids
}

// decide follows a process's parents, for at most so many steps, to a root or to one that is known.
func (f *Forest) decide(pid int, read map[int]Process, steps int) (belongs, decided bool) {
	if belongs, decided = f.known[pid]; decided || pid == 0 {
		return belongs, true
	}
	process, ok := read[pid]
	if _, isRoot := f.roots[pid]; isRoot {
		belongs, decided = true, true
	} else if pid == os.Getpid() { // whose own ancestors a mount option may hide
		decided = true
	} else if ok && steps > 0 {
		belongs, decided = f.decide(process.parent, read, steps-1)
	}
	if decided {
		f.known[pid] = belongs
	}
	return belongs, decided
}

func newestPID() string {
	load, _ := os.ReadFile("/proc/loadavg")
	newest := string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:]))
	if newest == "0" { // as where /proc is emulated
		return ""
	}
	return newest
}

func readProcess(pid int) (Process, bool) {
	status, err := os.ReadFile(path(pid, "status"))
	return Process{
		PID: pid, Threads: int(number(status, "Threads")), parent: int(number(status, "PPid")),
		stopped:   bytes.Contains(status, []byte("\nState:\tT")),
		anonymous: (number(status, "RssAnon") + number(status, "VmSwap")) << 10,
		shared:    number(status, "RssShmem") << 10,
	}, err == nil
}

func path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// number returns the value on the line "key: 123 kB", which is not the first, or zero.
func number(text []byte, key string) (n int64) {
	_, rest, _ := bytes.Cut(text, []byte("\n"+key+":"))
	for _, digit := range bytes.TrimLeft(rest, " \t") {
		if digit < '0' || digit > '9' {
			break
		}
		n = 10*n + int64(digit-'0')
	}
	return n
}

// names lists a directory, which may have gone with its process.
func names(dir string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(0)
	return names
}
