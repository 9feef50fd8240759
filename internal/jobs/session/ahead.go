package session

import (
	"context"
	"maps"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
)

// likelyReads are those that preparing a session usually makes. A wrong guess costs a request, and no more.
func likelyReads(s *record.Session) []github.Read {
	number, base, own := s.Subject.Number, s.Repo.DefaultBranch, s.OwnBranch()
	reads := []github.Read{
		func(ctx context.Context, r *github.Repo) { _, _ = r.People().BotIdentity(ctx) },
		func(ctx context.Context, r *github.Repo) { _, _ = r.Comments().History(ctx, number) },
	}
	if base != "" {
		reads = append(reads, func(ctx context.Context, r *github.Repo) { _, _ = r.Branches().Get(ctx, base) })
	}
	if s.MayPush() {
		reads = append(reads,
			func(ctx context.Context, r *github.Repo) { _, _ = r.Current(ctx) },
			func(ctx context.Context, r *github.Repo) { _ = r.RequireInstalled(ctx, nil) })
	}
	if s.Subject.Pull {
		return reads
	}
	reads = append(reads, func(ctx context.Context, r *github.Repo) { _, _ = r.Branches().Get(ctx, own) })
	if s.MayPush() {
		reads = append(reads,
			func(ctx context.Context, r *github.Repo) { _, _ = r.Branches().InTheWay(ctx, own) },
			func(ctx context.Context, r *github.Repo) { _, _ = r.Rulesets().Rules(ctx, own) })
	}
	return reads
}

// earlyToken is minted before it is certain what a turn's token may do. It stays in the service unless
// the turn gets exactly its permissions. Its zero value is none.
type earlyToken struct {
	gitHub      *github.Client
	permissions tokens.Permissions
	lease       *tokens.Lease
	minted      chan struct{}
}

// mintEarly mints nothing if it is likely that a fork or an approval will take pushing from the turn.
func mintEarly(ctx context.Context, gitHub *github.Client, s *record.Session) *earlyToken {
	if s.MayPush() && (s.Subject.Pull || s.MayNeedApproval()) {
		return &earlyToken{}
	}
	lease := gitHub.Lease(tokens.Scope{Installation: s.Installation, RepoID: s.Repo.ID, Permissions: s.Role.Permissions})
	t := &earlyToken{gitHub: gitHub, permissions: s.Role.Permissions, lease: lease, minted: make(chan struct{})}
	go func() {
		defer close(t.minted)
		_, _ = mintToken(ctx, lease) // The turn tries again.
	}()
	return t
}

// take returns the lease, which is then the caller's to revoke, or nil if that has other permissions.
func (t *earlyToken) take(permissions tokens.Permissions) (lease *tokens.Lease) {
	if t.lease != nil && maps.Equal(t.permissions, permissions) {
		<-t.minted
		lease, t.lease = t.lease, nil
	}
	return lease
}

// discard revokes the token unless it has been taken.
func (t *earlyToken) discard(ctx context.Context) {
	if t.lease != nil {
		<-t.minted
		t.gitHub.RevokeLater(ctx, t.lease)
	}
}
