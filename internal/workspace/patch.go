package workspace

import (
	"context"
	"strings"
)

// Patch returns the difference between a commit and the work, in whole lines and at most limit
// bytes, and whether that is all of it.
func (w *Work) Patch(ctx context.Context, from string, limit int) (patch string, whole bool, err error) {
	if err := validateCommit(from); err != nil {
		return "", false, err
	}
	start := &prefix{room: limit}
	cmd := w.quarantine.git(ctx, "diff-tree", "-r", "--patch", "--find-renames", from, w.Head)
	cmd.Stdout = start
	if _, _, err := run(ctx, cmd); err != nil && !start.overflowed {
		return "", false, err
	}
	patch = start.String()
	return patch[:strings.LastIndexByte(patch, '\n')+1], !start.overflowed, nil
}

// prefix keeps the start of what is written to it, and then fails.
type prefix struct {
	strings.Builder
	room       int
	overflowed bool
}

func (h *prefix) Write(p []byte) (int, error) {
	n, _ := h.Builder.Write(p[:min(len(p), h.room-h.Len())])
	if h.overflowed = n < len(p); h.overflowed {
		return n, ErrTooLarge
	}
	return n, nil
}
