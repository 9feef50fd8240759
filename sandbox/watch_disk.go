package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/disk"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/procs"
)

// fileTooLarge is the exit code of a process that RLIMIT_FSIZE ended.
const fileTooLarge = 128 + int(syscall.SIGXFSZ)

// diskWatch enforces a sandbox's disk limit and the service's reserve.
type diskWatch struct {
	*disk.Watch
	spec Spec
	// workspace and scratch have their links resolved.
	workspace, scratch string
}

func watchDisk(ctx context.Context, spec Spec, processes *procs.Forest, end context.CancelCauseFunc) *diskWatch {
	d := &diskWatch{spec: spec, workspace: resolved(spec.Workspace), scratch: resolved(spec.Scratch)}
	writers := diskWriters{Forest: processes}
	if layout, _ := spec.Layout(); spec.Mode.TakesImage() {
		writers.mounts = []string{layout.Home, layout.Temp}
	}
	quota := spec.diskQuota()
	quota.Dirs, quota.Writers = []string{d.workspace}, writers
	if _, inWorkspace := below(d.workspace, d.scratch); !inWorkspace {
		quota.Dirs = append(quota.Dirs, d.scratch)
	}
	d.Watch = quota.Watch(ctx, func(excess disk.Excess) { end(d.explain(excess)) })
	return d
}

// diskQuota counts only what is added to a directory that is somebody's own, or whose work is being
// saved. Saving work can take as much again as the agent wrote, so a small limit does not apply to that.
func (s Spec) diskQuota() disk.Quota {
	bytes := s.Limits.orDefaults().DiskBytes
	if s.offline {
		bytes = max(bytes, DefaultLimits().DiskBytes)
	}
	return disk.Quota{Limit: disk.Limit(bytes), AddedOnly: s.offline || !s.Throwaway, MayUseReserve: s.offline}
}

// afterCommand catches a command that passed a limit and ended before the next poll.
func (d *diskWatch) afterCommand(code int, rlimits control.Rlimits) {
	d.Check(d.spec.Limits.DiskBytes != 0 && !d.spec.diskQuota().AddedOnly)
	if code == fileTooLarge && rlimits.FileBytes != 0 {
		d.FileTooLarge()
	}
}

func (d *diskWatch) explain(excess disk.Excess) *LimitError {
	e := &LimitError{Limit: LimitDisk, Amount: excess.Limit.String()}
	if excess.Reserve {
		e.Limit = LimitReserve
	} else if excess.Limit.Files != 0 {
		e.Limit = LimitFiles
	}
	for _, area := range []struct{ dir, name string }{
		{filepath.Join(d.scratch, "home"), "$HOME"}, {filepath.Join(d.scratch, "tmp"), "$TMPDIR"}, {d.workspace, ""},
	} {
		if rest, ok := below(area.dir, excess.Largest); ok {
			e.Largest = filepath.Join(area.name, rest)
			break
		}
	}
	return e
}

// freeSpace deletes the one file with which a session's sandbox was filling the volume. Until then
// other sessions would have only the reserve, and so would the saving of this one's work.
func (d *diskWatch) freeSpace(e LimitError) *LimitError {
	if e.Limit != LimitReserve || d.spec.diskQuota().AddedOnly || strings.HasPrefix(e.Largest, "$") || strings.HasPrefix(e.Largest, ".git/") {
		return &e
	}
	if workspace, err := os.OpenRoot(d.workspace); err == nil {
		defer workspace.Close()
		info, err := workspace.Lstat(e.Largest)
		e.Deleted = err == nil && info.Mode().IsRegular() && workspace.Remove(e.Largest) == nil
	}
	return &e
}

// diskWriters are a sandbox's processes. They have a tmpfs at each of mounts.
type diskWriters struct {
	*procs.Forest
	mounts []string
}

func (w diskWriters) DeletedFiles() []string { return procs.DeletedFiles(w.Processes()) }

func (w diskWriters) Elsewhere() (stored disk.Amount) {
	if len(w.mounts) > 0 {
		stored.Bytes, stored.Files = procs.Mounted(w.Processes(), w.mounts...)
	}
	return stored
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// below returns the way from dir to path, which is empty for dir itself, if path is in dir.
func below(dir, path string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
	return strings.TrimSuffix(rest, "/"), ok
}
