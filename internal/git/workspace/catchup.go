package workspace

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// ErrCannotMerge says that [Work.WithBase] has nothing to offer.
var ErrCannotMerge = errors.New("the base cannot be merged into the work")

// WithBase returns the work with the present base merged into it by a commit of the given author's, once
// that has passed the check. Its Commits are that merge alone. It is closed with w, which stays as it is.
func (w *Work) WithBase(ctx context.Context, remote Remote, name, email string) (*Work, error) {
	q := w.quarantine
	base, err := w.mirror.FetchBranch(ctx, remote, w.rules.Base)
	if err != nil {
		return nil, err
	}
	if has, err := q.isAncestor(ctx, base, w.Head); err != nil {
		return nil, err
	} else if has {
		return nil, fmt.Errorf("%w, which has it already", ErrCannotMerge)
	}
	tree, err := q.output(ctx, "merge-tree", "--write-tree", "--no-messages", base, w.Head)
	switch {
	case exitedWith(err, 1):
		return nil, fmt.Errorf("%w: they conflict", ErrCannotMerge)
	case exitedWith(err, 128) || exitedWith(err, 129):
		return nil, fmt.Errorf("%w, which takes git 2.38 and a common history", ErrCannotMerge)
	case err != nil:
		return nil, err
	}
	// The base is the first parent, so that to GitHub's API, which may sign it, the merge changes no workflow.
	subject := "Merge " + w.rules.Base + ", whose workflows have changed"
	cmd := q.git(ctx, "commit-tree", "-p", base, "-p", w.Head, "-m", subject, tree)
	cmd.Env = append(cmd.Env, "GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL="+email, "GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL="+email)
	merged := *w
	if merged.Head, _, err = run(ctx, cmd); err != nil {
		return nil, err
	}
	merged.Commits = []Commit{{ID: merged.Head, Subject: subject}}
	s := span{head: merged.Head, start: w.rules.Start, base: base}
	merged.candidate = q.candidate(w.mirror, s)
	if _, _, err := q.inspect(ctx, w.rules, s); err != nil {
		return nil, w.rules.redact(err)
	}
	return &merged, nil
}

// adoptMerge makes tip the work's head if it is what an earlier try got from [Work.WithBase] and pushed.
func (w *Work) adoptMerge(ctx context.Context, remote Remote, tip string) error {
	about, err := w.quarantine.output(ctx, "log", "-1", "--format=%P %T %ae", tip)
	fields := strings.Fields(about)
	if len(fields) != 4 || fields[1] != w.Head || !w.rules.isOwnAddress(fields[3]) {
		return err
	}
	// Anybody can write that address, and the head gets a receipt, so the merge is made again.
	base, err := w.mirror.FetchBranch(ctx, remote, w.rules.Base)
	if err != nil {
		return err
	}
	if ofBase, err := w.quarantine.isAncestor(ctx, fields[0], base); err != nil || !ofBase {
		return err
	}
	tree, err := w.quarantine.output(ctx, "merge-tree", "--write-tree", "--no-messages", fields[0], w.Head)
	if err == nil && tree == fields[2] {
		w.Head = tip
	}
	if exitedWith(err, 1) { // They conflict, so somebody else has merged them.
		return nil
	}
	return err
}
