package workspace

import (
	"cmp"
	"context"
	"io"
	"strings"
)

// Diff returns the agent's changes, in whole lines and at most limit bytes, and whether that is all of them.
func (w *Work) Diff(ctx context.Context, limit int) (patch string, whole bool, err error) {
	start := &prefix{room: limit}
	whole, err = w.WriteDiff(ctx, start, int64(limit))
	return start.wholeLines(), whole, err
}

// WriteDiff writes the agent's changes, stopping soon after limit bytes, and reports whether that was all of them.
func (w *Work) WriteDiff(ctx context.Context, to io.Writer, limit int64) (whole bool, err error) {
	capped := &cappedWriter{to: io.Discard, room: limit}
	cmd := w.quarantine.git(ctx, "diff-tree", "-r", "--patch", "--find-renames", w.before, w.Head)
	cmd.Stdout = io.MultiWriter(to, capped) // whose failure ends git
	if _, _, err := run(ctx, cmd); err != nil && capped.err == nil {
		return false, err
	}
	return capped.err == nil, nil
}

// before returns what the work would hold if the agent had changed nothing: the start, merged with as
// much of the base as the work has. Where those two conflict it has markers, so a resolution shows as a change.
func (q *quarantine) before(ctx context.Context, s span) (string, error) {
	if s.base == "" || s.base == s.start {
		return s.start, nil
	}
	merged, err := q.mergeBase(ctx, s.head, s.base)
	if err != nil {
		return "", err
	}
	if merged == "" {
		return s.start, nil
	}
	switch common, err := q.mergeBase(ctx, s.start, merged); {
	case err != nil:
		return "", err
	case common == merged:
		return s.start, nil
	case common == s.start:
		return merged, nil
	}
	out, err := q.output(ctx, "merge-tree", "--write-tree", "--no-messages", "--allow-unrelated-histories", s.start, merged)
	if exitedWith(err, 129) || exitedWith(err, 128) && !machineTrouble.MatchString(err.Error()) {
		return merged, nil // git before 2.38 cannot merge here, and the whole branch is shown
	}
	if err != nil && !exitedWith(err, 1) { // 1: there are conflicts
		return "", err
	}
	tree, _, _ := strings.Cut(out, "\n")
	return cmp.Or(tree, merged), nil
}
