package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/docker/go-units"
)

// ErrOverQuota says that a workspace has outgrown its [Quota].
var ErrOverQuota = errors.New("the workspace is past its limit")

// Quota bounds what a workspace holds. It is measured from time to time, so it stops a runaway
// before the disk fills, but is not a wall that a determined agent cannot pass for a while.
type Quota struct {
	Bytes, Files int64
	// Interval is the least time between two measurements.
	Interval time.Duration
}

// DefaultQuota is the limit on a session's workspace.
func DefaultQuota() Quota { return Quota{Bytes: 32 << 30, Files: 2_000_000, Interval: 5 * time.Second} }

// Watch returns a context that ends, with [ErrOverQuota] as its cause, once dir is past the quota.
// Call stop when the work in dir is over.
func (q Quota) Watch(ctx context.Context, dir string) (watched context.Context, stop func()) {
	watched, cancel := context.WithCancelCause(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		const restFactor = 20 // measuring a large tree takes no more than this part of a processor
		for pause := q.Interval; ; {
			select {
			case <-watched.Done():
				return
			case <-time.After(pause):
			}
			began := time.Now()
			if err := q.measure(watched, dir); err != nil {
				cancel(err)
			}
			pause = max(q.Interval, restFactor*time.Since(began))
		}
	}()
	return watched, func() {
		cancel(nil)
		<-done
	}
}

func (q Quota) measure(ctx context.Context, dir string) error {
	const blockBytes = 512
	var bytes, files int64
	return filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return ctx.Err() // the tree is changing, and the next walk sees what this one missed
		}
		if info, err := entry.Info(); err == nil {
			if stat, ok := info.Sys().(*syscall.Stat_t); ok {
				bytes += stat.Blocks * blockBytes
			}
		}
		if files++; files > q.Files {
			return fmt.Errorf("%w of %d files", ErrOverQuota, q.Files)
		}
		if bytes > q.Bytes {
			return fmt.Errorf("%w of %s", ErrOverQuota, units.BytesSize(float64(q.Bytes)))
		}
		return ctx.Err()
	})
}
