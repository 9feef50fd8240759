package configcheck

import (
	"context"
	"fmt"

	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// RunOnGroup checks a merge queue's commit. It is what will be merged, so it is compared afresh, and
// its pull request's approval holds only if the change is still the one that was approved.
func (c Checker) RunOnGroup(ctx context.Context, group webhook.MergeGroup, delivery string) error {
	compared, err := c.compareGroup(ctx, group)
	if err != nil {
		return err
	}
	id := ID{Delivery: delivery, Digest: compared.digest()}
	if compared.relation == roles.Wider && group.Pull != 0 {
		if id.ApprovedBy, err = c.approver(ctx, group.Pull, id.Digest); err != nil {
			return err
		}
	}
	return c.writeIfDue(ctx, group.HeadSHA, compared, id)
}

// compareGroup skips a change that only the pull requests ahead have made, which have checks of their own.
func (c Checker) compareGroup(ctx context.Context, group webhook.MergeGroup) (change, error) {
	compared, err := c.compare(ctx, group.HeadSHA)
	if err != nil {
		return change{}, err
	}
	for _, read := range compared.touched {
		ahead, err := read(ctx, group.BaseSHA)
		if err != nil {
			return change{}, err
		}
		proposed, err := read(ctx, group.HeadSHA)
		if err != nil {
			return change{}, err
		}
		if !ahead.same(proposed) {
			return compared, nil
		}
	}
	return change{relation: roles.Same}, nil
}

// approver returns the admin who approved that change on a pull request's head, or "".
func (c Checker) approver(ctx context.Context, number int, digest string) (string, error) {
	pull, err := c.Repo.Pulls().Get(ctx, number)
	if err != nil {
		return "", fmt.Errorf("look up #%d: %w", number, err)
	}
	for run, err := range c.Repo.Checks().Own(ctx, pull.Head.SHA, name) {
		if err != nil {
			return "", err
		}
		if id, _ := ParseID(run.ExternalID); id.Digest == digest && id.ApprovedBy != "" {
			return id.ApprovedBy, nil
		}
	}
	return "", nil
}
