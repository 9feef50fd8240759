package verify

import (
	"context"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// OfStart returns the other sessions that have a verdict on the head from which a session began, newest first.
func OfStart(ctx context.Context, db *store.Store, s *record.Session) ([]record.Session, error) {
	const maxSessions = 50
	if s.Run.Checkout.Pull == 0 {
		return nil, nil
	}
	others, err := db.Sessions.Search(ctx, store.Filter{Repos: []int64{s.Repo.ID}, Number: s.Issue}, maxSessions)
	return slices.DeleteFunc(others, func(other record.Session) bool {
		return other.ID == s.ID || other.Verification().Verdict == "" || other.VerifiedHead() != s.Run.Checkout.Start
	}), err
}
