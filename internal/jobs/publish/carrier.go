package publish

import (
	"context"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// carrier is an issue that Paddock opened to carry a run.
type carrier struct{ reporter }

// settle writes the run's status, if that is news, and leaves the issue open only if it needs somebody's attention.
func (c carrier) settle(ctx context.Context) error {
	s := c.lease.Session
	// A pull request is where the work is looked at, and merging it closes the issue.
	hasPull := s.Run.Checkout.Pull != 0
	open, err := c.needsAttention(ctx)
	if err != nil {
		return err
	}
	if open && s.Carrier == record.ClosedCarrier && !hasPull {
		if err := c.setOpen(ctx, true); err != nil {
			return err
		}
	}
	if open || !s.Quiet() {
		if err := c.writeStatus(ctx); err != nil {
			return err
		}
	}
	if !open && s.Carrier == record.OpenCarrier && s.FoundNothing() && !hasPull {
		return c.setOpen(ctx, false)
	}
	return nil
}

func (c carrier) setOpen(ctx context.Context, open bool) error {
	if err := c.confirmLease(); err != nil {
		return err
	}
	return c.repo.Issues().SetOpen(ctx, c.lease.Session.Subject.Number, open)
}

// needsAttention reports whether the run found something, or anything else has happened on the issue meanwhile.
func (c carrier) needsAttention(ctx context.Context) (bool, error) {
	s := c.lease.Session
	if !s.FoundNothing() {
		return s.Outcome != roles.Cancelled || s.Carrier == record.OpenCarrier || s.KeepsWork(), nil
	}
	sessions, triggers, err := c.store.Repos.Unfinished(ctx, s.Repo.ID)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(sessions, func(other record.Session) bool { return other.Issue == s.Issue && other.ID != s.ID }) ||
		slices.ContainsFunc(triggers, func(t record.Waiting) bool { return t.Subject.Number == s.Issue }) {
		return true, nil
	}
	// The agent may have put its findings in a comment.
	history, err := c.repo.Comments().History(ctx, s.Subject.Number)
	if err != nil {
		return false, err
	}
	for comment, err := range history.NewestFirst() {
		if err != nil || len(report.ParseStatus(comment.Body)) == 0 {
			return !comment.Updated.Before(s.Created.Truncate(time.Second)), err
		}
	}
	return false, nil
}
