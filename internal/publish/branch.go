package publish

import (
	"context"
	"errors"
)

var errBranchDeleted = errors.New("the pull request's branch was deleted while the session ran")

// checkBranch keeps a push from bringing back a branch that somebody has merged or given up, unless
// the operator insists.
func (p *publication) checkBranch(ctx context.Context) error {
	if p.Run.Place.Pull == 0 || p.Outputs.Insisted {
		return nil
	}
	branch, err := p.repo.Branch(ctx, p.Run.Place.Branch)
	if err == nil && branch.Head == "" {
		return errBranchDeleted
	}
	return err
}
