package workspace

import (
	"context"
	"fmt"
	"strings"
)

// Conflicts tries a merge of two commits of the remote's, and reports whether it fails and in which files.
// The error is [ErrCannotMerge] if git cannot try.
func (m *Mirror) Conflicts(ctx context.Context, remote Remote, base, head string) (files []string, conflict bool, err error) {
	for _, commit := range []string{base, head} {
		if err := m.FetchCommit(ctx, remote, commit); err != nil {
			return nil, false, err
		}
	}
	q, err := m.newQuarantine() // for the objects that the merge makes
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = q.remove() }() // A later check clears what is left.
	listing, err := q.list(ctx, "merge-tree", "--write-tree", "--no-messages", "--name-only", "-z", base, head)
	switch {
	case exitedWith(err, 1) && listing != "":
		return strings.Split(strings.TrimSuffix(listing, "\x00"), "\x00")[1:], true, nil // The first is the tree.
	case exitedWith(err, 128) || exitedWith(err, 129):
		return nil, false, fmt.Errorf("%w, which takes git 2.38 and a common history", ErrCannotMerge)
	}
	return nil, false, err
}
