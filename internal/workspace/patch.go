package workspace

import (
	"context"
	"io"
)

// Diff is [Work.Patch] for the agent's own changes.
func (w *Work) Diff(ctx context.Context, limit int) (patch string, whole bool, err error) {
	return w.Patch(ctx, w.before, limit)
}

// Patch returns the difference between a commit and the work, in whole lines and at most limit
// bytes, and whether that is all of it.
func (w *Work) Patch(ctx context.Context, from string, limit int) (patch string, whole bool, err error) {
	if err := validateCommit(from); err != nil {
		return "", false, err
	}
	start, capped := &prefix{room: limit}, &cappedWriter{to: io.Discard, room: int64(limit)}
	cmd := w.quarantine.git(ctx, "diff-tree", "-r", "--patch", "--find-renames", from, w.Head)
	cmd.Stdout = io.MultiWriter(start, capped) // whose failure ends git
	if _, _, err := run(ctx, cmd); err != nil && capped.err == nil {
		return "", false, err
	}
	return start.wholeLines(), capped.err == nil, nil
}
