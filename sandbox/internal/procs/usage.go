package procs

import (
	"bytes"
	"os"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// Tasks counts processes and threads, as a control group does.
func Tasks(processes []Process) (n int64) {
	for _, process := range processes {
		n += int64(process.Threads)
	}
	return n
}

// Memory is what processes hold that the kernel cannot drop and read again from a disk.
type Memory struct{ Anonymous, Shared int64 }

// Resident is cheap, and counts a page once for each process that maps it.
func Resident(processes []Process) (m Memory) {
	for _, process := range processes {
		m.Anonymous, m.Shared = m.Anonymous+process.anonymous, m.Shared+process.shared
	}
	return m
}

// Proportional counts each page once, for which the kernel must go through them all.
func Proportional(processes []Process) (m Memory) {
	for _, process := range processes {
		if rollup, _ := os.ReadFile(path(process.PID, "smaps_rollup")); bytes.Contains(rollup, []byte("\nPss_Anon:")) {
			m.Anonymous += (number(rollup, "Pss_Anon") + number(rollup, "SwapPss")) << 10
			m.Shared += number(rollup, "Pss_Shmem") << 10
		} else if now, ok := readProcess(process.PID); ok { // it forbids tracing, or the kernel is old
			m.Anonymous, m.Shared = m.Anonymous+now.anonymous, m.Shared+now.shared
		}
	}
	return m
}

// DeletedFiles returns a path for each descriptor whose file has lost its name.
func DeletedFiles(processes []Process) []string {
	return descriptors(processes, func(target string) bool { return strings.HasSuffix(target, " (deleted)") })
}

// MemoryFiles returns the bytes in the open files that memfd_create made.
func MemoryFiles(processes []Process) (total int64) {
	seen := map[uint64]bool{}
	for _, link := range descriptors(processes, func(target string) bool { return strings.HasPrefix(target, "/memfd:") }) {
		var stat syscall.Stat_t
		if syscall.Stat(link, &stat) == nil && !seen[stat.Ino] {
			seen[stat.Ino] = true
			total += stat.Blocks * 512
		}
	}
	return total
}

func descriptors(processes []Process, wanted func(target string) bool) (links []string) {
	for _, process := range processes {
		dir := path(process.PID, "fd/")
		for _, name := range names(dir) {
			if target, err := os.Readlink(dir + name); err == nil && wanted(target) {
				links = append(links, dir+name)
			}
		}
	}
	return links
}

// Mounted returns what is stored in the filesystems that the processes have at these paths, other than the
// host's own. Each is counted once.
func Mounted(processes []Process, mounts ...string) (bytes, files int64) {
	for _, mount := range mounts {
		var stat syscall.Stat_t
		seen := map[uint64]bool{}
		if syscall.Stat(mount, &stat) == nil {
			seen[device(&stat)] = true
		}
		for _, process := range processes {
			inside := path(process.PID, "root") + mount
			var volume syscall.Statfs_t
			if syscall.Lstat(inside, &stat) != nil || seen[device(&stat)] {
				continue
			}
			seen[device(&stat)] = true
			if syscall.Statfs(inside, &volume) == nil && volume.Type == tmpfsMagic {
				bytes += int64(volume.Blocks-volume.Bfree) * int64(volume.Bsize) //nolint:unconvert // macOS has another type
				files += int64(volume.Files - volume.Ffree)
			}
		}
	}
	return bytes, files
}

const tmpfsMagic = 0x01021994

func device(stat *syscall.Stat_t) uint64 { return uint64(stat.Dev) } //nolint:unconvert // macOS has another type

// Pause stops every process but the inits, which must stay able to end the others.
func (f *Forest) Pause() (resume func()) {
	var paused []*os.Process
	for range 2 { // the second round finds those that were being started during the first
		for _, process := range f.Processes() {
			args, _ := os.ReadFile(path(process.PID, "cmdline"))
			if process.stopped || bytes.Contains(args, []byte("\x00"+control.InitFlag+"\x00")) {
				continue
			}
			if handle, err := os.FindProcess(process.PID); err == nil && handle.Signal(syscall.SIGSTOP) == nil {
				paused = append(paused, handle)
			}
		}
	}
	return func() {
		for _, handle := range paused {
			_ = handle.Signal(syscall.SIGCONT) // it may have been killed
			_ = handle.Release()
		}
	}
}
