package workspace

import (
	"context"
	"errors"
	"io"
	"slices"
)

// ErrNoChange says that the workspace holds exactly the files that it started with.
var ErrNoChange = errors.New("nothing was changed")

// Bundle is [Mirror.Collect] for a caller that takes any finding for a failure.
func (m *Mirror) Bundle(ctx context.Context, c Clone, leftovers Leftovers, run RunFunc, w io.Writer) error {
	collected, err := m.Collect(ctx, c, leftovers, run, w)
	switch findings := slices.Concat(collected.Held, collected.Omitted); {
	case err != nil:
		return err
	case len(findings) > 0:
		return &HeldError{Findings: findings}
	case !collected.Bundled:
		return ErrNoChange
	}
	return nil
}

// Patch is [Work.Diff]. It ignores the commit.
func (w *Work) Patch(ctx context.Context, _ string, limit int) (patch string, whole bool, err error) {
	return w.Diff(ctx, limit)
}
