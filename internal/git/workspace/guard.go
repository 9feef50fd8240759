package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/paddock-app/paddock/internal/git/lfs"
)

// noCommit is how a push says that a branch does not exist.
const noCommit = "0000000000000000000000000000000000000000"

// PushGuard checks the pushes that one session makes to its branch. It is safe for concurrent use.
type PushGuard struct {
	// Gate, if set, may refuse a push that the rules allow.
	Gate func(context.Context, Candidate) error

	mirror *Mirror
	remote Remote
	branch string
	rules  Rules

	mu  sync.Mutex
	own string
}

// PushGuard returns the guard for a session's branch.
func (m *Mirror) PushGuard(remote Remote, branch string, rules Rules) *PushGuard {
	return &PushGuard{mirror: m, remote: remote, branch: branch, rules: rules}
}

// Resume gives the guard what [PushGuard.Replaceable] returned in an earlier turn.
func (g *PushGuard) Resume(replaceable string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.own = replaceable
}

// CheckPush applies the rules of [Mirror.Check] to a push. Besides what those let it replace, a push may
// replace the session's own earlier ones. It reads pack to its end. A push that must not go on gives
// a [HeldError].
func (g *PushGuard) CheckPush(ctx context.Context, oldSHA, newSHA string, pack io.Reader) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.check(ctx, oldSHA, newSHA, pack); err != nil {
		return g.rules.redact(err)
	}
	if oldSHA == noCommit || oldSHA == g.rules.Start || oldSHA == g.own {
		g.own = newSHA
	}
	return nil
}

// Replaceable returns the last commit that the guard let through with nobody else's pushes beneath
// it, or "". Giving it to [Work.Push] lets the final work replace what the session pushed earlier.
func (g *PushGuard) Replaceable() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.own
}

func (g *PushGuard) check(ctx context.Context, oldSHA, newSHA string, pack io.Reader) error {
	switch {
	case !objectID.MatchString(oldSHA) || !objectID.MatchString(newSHA):
		return held(Malformed, "the push does not name two commits")
	case newSHA == noCommit:
		return held(NotFastForward, "a session cannot delete its branch")
	}
	s, err := g.mirror.fetchKnown(ctx, g.remote, g.rules)
	if err != nil {
		return err
	}
	// What is on the branch is not checked again, so the branch's tip is read from the remote, not from the push.
	s.head = newSHA
	if s.pushed, err = g.mirror.FetchBranch(ctx, g.remote, g.branch); err != nil && !errors.Is(err, ErrNoSuchRef) {
		return err
	}
	if oldSHA != cmp.Or(s.pushed, noCommit) {
		return held(NotFastForward, "the branch is no longer at %.12s: pull, then push again", oldSHA)
	}

	s.ownsPushed = s.pushed == g.rules.Start || s.pushed == g.own

	q, err := g.mirror.newQuarantine()
	if err != nil {
		return err
	}
	defer func() { _ = q.remove() }() // a later check clears what is left
	if err := q.receivePack(ctx, g.mirror, pack); err != nil {
		return err
	}
	_, large, err := q.inspect(ctx, g.rules, s)
	if err != nil {
		return err
	}
	err = large.hold(g.rules.Secrets, MissingObject, "is a new Git LFS file, which Paddock uploads when the session ends: leave it committed, and do not push",
		func(lfs.Object) bool { return true })
	if err != nil || g.Gate == nil {
		return err
	}
	return g.Gate(ctx, q.candidate(g.mirror, s))
}
