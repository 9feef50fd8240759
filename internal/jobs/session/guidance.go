package session

import (
	"context"
	"fmt"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/guidance"
)

// readGuidance returns the default branch's guidance, whatever the session works on. A pull request's
// head, and even its base, may be the work of somebody who cannot give the agent orders.
func readGuidance(ctx context.Context, c scope, mirror *workspace.Mirror) (guidance.Set, error) {
	s := c.lease.Session
	if descriptor, _ := agent.Lookup(s.Role.Agent.Kind); !descriptor.TakesGuidance() { // The runner refuses an unknown kind.
		return guidance.Set{}, nil
	}
	commit, err := defaultCommit(ctx, c.repo, mirror, s)
	if err != nil {
		return guidance.Set{}, fmt.Errorf("fetch the default branch for its guidance: %w", err)
	}
	snapshot, err := mirror.Snapshot(ctx, commit)
	if err != nil {
		return guidance.Set{}, fmt.Errorf("list the default branch for its guidance: %w", err)
	}
	defer snapshot.Close()
	return guidance.Read(snapshot, c.clone(s).Masked)
}

// defaultCommit returns the default branch's head, which is then in the mirror.
func defaultCommit(ctx context.Context, repo *github.Repo, mirror *workspace.Mirror, s *record.Session) (string, error) {
	checkout := s.Run.Checkout
	if !s.Subject.Pull {
		return checkout.BaseCommit, nil
	}
	live, err := repo.Current(ctx)
	if err != nil {
		return "", err
	}
	if live.DefaultBranch == checkout.Base {
		return checkout.BaseCommit, nil
	}
	return mirror.FetchBranch(ctx, repo.Remote(), live.DefaultBranch)
}
