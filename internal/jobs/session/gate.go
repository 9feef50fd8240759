package session

import (
	"context"
	"fmt"
	"strings"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/jobs/cireader"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/roles"
)

// foreseeCI reads what the branch may meet in CI, whatever the agent changes. Its commits must have been fetched.
func (c scope) foreseeCI(ctx context.Context, mirror *workspace.Mirror, s *record.Session) (record.CIForeseen, error) {
	exposures, err := cireader.Read(ctx, c.repo, s, mirror.Candidate(s.Run.Checkout.Start, s.Run.Checkout.BaseCommit))
	return record.CIForeseen{Exposures: exposures}, err
}

// approval is what the agent is told about when its work is pushed.
func approval(s *record.Session) prompt.Approval {
	switch {
	case s.Role.Publish == roles.OnApproval || s.Run.Work.Stopped:
		return prompt.ApprovalAlways
	case s.MayNeedApproval():
		return prompt.ApprovalForCI
	default:
		return prompt.NoApproval
	}
}

// gatePush returns what refuses an agent's own push if that would meet something in CI after all: the
// base's workflows may have changed since the turn began, or the push may add another service's file.
func (c scope) gatePush() func(context.Context, workspace.Candidate) error {
	s := *c.lease.Session // The turn changes the original.
	return func(ctx context.Context, candidate workspace.Candidate) error {
		if !s.NeedsCIRead() {
			return nil
		}
		exposures, err := cireader.Read(ctx, c.repo.ForAgent(), &s, candidate)
		if err != nil || !record.Gates(s.Role, exposures) {
			return err
		}
		return fmt.Errorf("in CI this would meet %s, so a person must approve it first: leave it committed, and do not push",
			strings.Join(exposures.Unaccepted().Names(), ", "))
	}
}
