package store

import (
	"context"
	"fmt"

	"github.com/paddock-app/paddock/webhook"
)

// labelsMark is set once a repository has been seen to for the set of trigger labels that digest
// identifies or, without a digest, for any.
func labelsMark(repoID int64, digest string) string {
	return fmt.Sprint("labels ", repoID, " ", digest)
}

// SetLabelled records that a repository has been given a set of trigger labels.
func (s *Store) SetLabelled(ctx context.Context, repoID int64, digest string) error {
	if err := s.setMark(ctx, labelsMark(repoID, digest), s.now()); err != nil {
		return err
	}
	return s.setMark(ctx, labelsMark(repoID, ""), s.now())
}

// Relabel has an event's repository welcomed again, once for each set of labels that it has not been
// given. It does nothing before the first welcome, which may still be in the queue.
func (s *Store) Relabel(ctx context.Context, event webhook.Event, digest string) error {
	if given, err := s.mark(ctx, labelsMark(event.Repo.ID, digest)); err != nil || !given.IsZero() {
		return err
	}
	if first, err := s.mark(ctx, labelsMark(event.Repo.ID, "")); err != nil || first.IsZero() {
		return err
	}
	if err := s.Welcome(ctx, webhook.Event{Delivery: event.Delivery, Installation: event.Installation, Repos: []webhook.Repo{event.Repo}}); err != nil {
		return err
	}
	return s.setMark(ctx, labelsMark(event.Repo.ID, digest), s.now())
}
