package store

import (
	"context"
	"errors"
	"testing"

	"github.com/paddock-app/paddock/internal/record"
)

func TestStatusLockLastsUntilItIsFreedOrItsLeaseEnds(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		lease := func(number int) *Lease {
			trigger := testTrigger("d")
			trigger.Subject.Number = number
			l, err := s.claim(t.Context(), mustBegin(t, s, trigger), record.Running)
			must(t, err)
			return l
		}
		lock := func(l *Lease, number int) func() {
			unlock, err := l.LockStatus(t.Context(), number)
			must(t, err)
			return unlock
		}
		wantRefused := func(l *Lease) {
			t.Helper()
			ctx, stop := context.WithTimeout(t.Context(), 4*statusPoll)
			defer stop()
			if _, err := l.LockStatus(ctx, 2); !errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
				t.Fatalf("got %v, want a wait", err)
			}
		}
		first, second := lease(1), lease(2)
		unlock := lock(first, 2)
		wantRefused(second)
		lock(second, 1)
		unlock()
		unlock = lock(second, 2)
		lapse(t, second)
		lock(first, 2)
		unlock() // It is no longer the second's to free.
		wantRefused(lease(3))
	})
}
