package workspace

import (
	"context"
	"slices"
	"strings"
)

// isOwn reports whether Paddock made a commit and nobody has amended or rebased it since. GitHub is
// the committer of one that it signed for Paddock.
func (r Rules) isOwn(c commit) bool {
	byGitHub := strings.HasPrefix(c.committer.name, "GitHub") && strings.HasPrefix(c.committer.email, "noreply@")
	return r.isOwnAddress(c.author.email) && (r.isOwnAddress(c.committer.email) || byGitHub)
}

func (r Rules) isOwnAddress(email string) bool {
	return email != "" && slices.ContainsFunc(r.Own, func(own string) bool { return strings.EqualFold(email, own) })
}

// checkHistory refuses work that drops or rewrites anybody's commits but Paddock's. It believes only
// what the remote has.
func (in *inspection) checkHistory(ctx context.Context, s span) error {
	keepsStart, err := in.quarantine.isAncestor(ctx, s.start, s.head)
	if err != nil {
		return err
	}
	keepsPushed := s.pushed == ""
	if !keepsPushed {
		if keepsPushed, err = in.quarantine.isAncestor(ctx, s.pushed, s.head); err != nil {
			return err
		}
	}
	switch {
	case keepsStart && keepsPushed:
		return nil
	case !keepsPushed && !s.ownsPushed:
		return held(NotFastForward, "the work does not build on commit %.12s, which somebody else pushed: pull, then add commits", s.pushed)
	case !keepsStart:
		if err := in.checkReplaceable(ctx, s); err != nil {
			return err
		}
	}
	if s.base == "" {
		return nil
	}
	// GitHub would close a pull request that has no commits left.
	if empty, err := in.quarantine.isAncestor(ctx, s.head, s.base); err != nil {
		return err
	} else if !empty {
		return nil
	}
	return held(NotFastForward, "the work drops every commit of the branch: close its pull request instead")
}

// checkReplaceable allows work that does not descend from the start, if all that the start adds to
// the base is Paddock's, and the work keeps the rest.
func (in *inspection) checkReplaceable(ctx context.Context, s span) error {
	const remedy = "add commits, or merge the base branch, instead of rewriting history"
	if s.base == "" {
		return held(NotFastForward, "the work does not build on commit %.12s, and the base branch is gone: %s", s.start, remedy)
	}
	branch, err := in.quarantine.commits(ctx, s.start, "^"+s.base)
	if err != nil {
		return err
	}
	for _, id := range slices.Backward(branch) {
		c, err := in.objects.commit(id)
		if err != nil {
			return err
		}
		if !in.rules.isOwn(c) {
			return held(NotFastForward, "the work rewrites a branch that has commit %.12s, which is not Paddock's: %s", id, remedy)
		}
	}
	dropped, err := in.quarantine.commits(ctx, s.start, "^"+s.head)
	if err != nil {
		return err
	}
	for _, id := range slices.Backward(dropped) {
		if !slices.Contains(branch, id) {
			return held(NotFastForward, "the work drops or rewrites commit %.12s of the base branch: %s", id, remedy)
		}
	}
	return nil
}

// checkCopies refuses work that has copies of commits which the base gained since the start, as after
// an amend of one, or a rebase in the wrong direction. A copy keeps its author and date. Since those
// do not tell two commits of one second apart, it must keep its subject too, or have passed from a
// person to Paddock.
func (in *inspection) checkCopies(ctx context.Context, s span, commits []commit) error {
	if s.base == "" || s.base == s.start {
		return nil
	}
	gained, err := in.quarantine.commits(ctx, "--no-merges", "--max-count=10000", s.base, "^"+s.start)
	if err != nil {
		return err
	}
	originals := map[signature][]commit{}
	for _, id := range gained {
		original, err := in.objects.commit(id)
		if err != nil {
			return err
		}
		originals[original.author] = append(originals[original.author], original)
	}
	for _, c := range commits {
		takenOver := in.rules.isOwnAddress(c.committer.email) && !in.rules.isOwnAddress(c.author.email)
		for _, original := range originals[c.author] {
			if takenOver || c.subject == original.subject {
				return held(NotFastForward, "commit %.12s is a copy of %.12s on the base branch: merge the base branch instead", c.id, original.id)
			}
		}
	}
	return nil
}

// checkPrerequisites refuses work that builds on commits which were taken off the base branch while
// the session ran. Pushing it would bring them back.
func (q *quarantine) checkPrerequisites(ctx context.Context, s span, prerequisites []string) error {
	for _, id := range prerequisites {
		if id == s.start || id == s.base {
			continue
		}
		s.head = id
		unknown, err := q.commits(ctx, append([]string{"--ignore-missing", "--max-count=1"}, s.revisions()...)...)
		if err != nil {
			return err
		}
		if _, err := q.output(ctx, "cat-file", "-e", id); exitedWith(err, 1) || len(unknown) > 0 {
			return held(NotFastForward, "the work builds on commit %.12s, which the base branch no longer has: run the session again", id)
		} else if err != nil {
			return err
		}
	}
	return nil
}
