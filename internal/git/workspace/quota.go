package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/paddock-app/paddock/internal/confine/disk"
)

// ErrOverQuota says that a workspace has outgrown its [Quota].
var ErrOverQuota = errors.New("the workspace is past its limit")

// Quota bounds a checkout, which runs outside any sandbox. Zero Bytes stands for the default disk limit.
type Quota struct{ Bytes int64 }

// Watch returns a context that ends, with [ErrOverQuota] as its cause, once dir is past the quota or is
// taking the service's reserve. Call stop when the work in dir is over.
func (q Quota) Watch(ctx context.Context, dir string) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	watch := disk.Quota{Dirs: []string{dir}, Limit: disk.Limit(q.Bytes)}.Watch(ctx, func(excess disk.Excess) {
		if excess.Reserve {
			cancel(fmt.Errorf("%w: the worker's disk has no room for it; give data_dir a larger volume", ErrOverQuota))
		} else {
			cancel(fmt.Errorf("%w of %s; raise the role's sandbox.limits.disk", ErrOverQuota, excess.Limit))
		}
	})
	return watched, func() {
		watch.Close()
		cancel(nil)
	}
}

// uncommittedBytes returns how much of what the agent left uncommitted in dir may be taken.
func (l Leftovers) uncommittedBytes(dir string) int64 {
	const copies = 8 // in the sandbox, the quarantine, the store and its journal, with room to spare
	if free, err := disk.Free(dir); l.FitDisk && err == nil {
		return min(maxUncommittedBytes, free.Bytes/copies)
	}
	return maxUncommittedBytes
}
