package session

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// ledgerTimeout bounds one write of a reading. The next reading covers one that was not stored.
const ledgerTimeout = 10 * time.Second

// ledger keeps one turn's meter in the session's record, and holds each request to the budgets.
type ledger struct {
	lease    *store.Lease
	settings RepoSettings
	meter    *meter.Meter
	// recording is held by whoever changes the record while the agent runs.
	recording sync.Locker
	// earlier is what the turns before this one used.
	earlier record.Metered
	// share is what was set aside for the turn from the shared budgets.
	share record.Spending
	// repoID and issue name the session's accounts.
	repoID int64
	issue  int

	stop    context.CancelFunc
	storing sync.WaitGroup
}

// openLedger stores each new reading until the ledger is closed, so that a crash loses none.
func openLedger(ctx context.Context, c scope, share record.Spending, recording sync.Locker) *ledger {
	s := c.lease.Session
	l := &ledger{
		lease: c.lease, settings: c.settings, recording: recording, share: share,
		earlier: record.Metered{Usage: s.Run.Usage, Spent: s.Run.Spent}, repoID: s.Repo.ID, issue: s.Issue,
	}
	l.meter = meter.New(c.settings.Prices, l.admit)
	ctx, l.stop = context.WithCancel(ctx)
	l.storing.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-l.meter.Changed():
			}
			if err := l.store(ctx, nil, l.setAside); err != nil && ctx.Err() == nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("what the agent has spent is not stored yet")
			}
		}
	})
	return l
}

// close writes the last reading into the record, for the caller to save.
func (l *ledger) close() {
	l.stop()
	l.storing.Wait()
	if reading := l.meter.Read(); reading.Used != nil {
		record.Apply(l.lease.Session, l.total(reading))
	}
}

// total returns what the session has used, with a reading of this turn.
func (l *ledger) total(reading meter.Reading) record.Metered {
	return record.Metered{
		Usage: l.earlier.Usage.Plus(reading.Used), Spent: l.earlier.Spent.Plus(reading.Used.Total().Amount()), AtRisk: reading.Pending,
	}
}

// setAside is what other sessions must leave for this one.
func (l *ledger) setAside(reading meter.Reading) record.Spending {
	return l.share.Less(reading.Used.Total().Amount()).Max(reading.Pending)
}

// store saves the latest reading, fills in the budgets' balances, and sets aside what decide returns.
func (l *ledger) store(ctx context.Context, shared []budget, decide func(meter.Reading) record.Spending) error {
	l.recording.Lock()
	defer l.recording.Unlock()
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	reading := l.meter.Read()
	record.Apply(l.lease.Session, l.total(reading))
	return reserveFrom(ctx, l.lease, shared, func() record.Spending { return decide(reading) })
}

// admit is a [meter.Admit]. A request waits while those that are under way, on any worker, could use
// up a budget, so that they do not all pass it together.
func (l *ledger) admit(ctx context.Context, next record.Spending) (admitted bool, err error) {
	judge := func(reading meter.Reading, shared []budget) {
		own := ownBudget(l.settings, l.total(reading).Spent)
		admitted, err = admits(append([]budget{own}, shared...), reading.Pending.Less(next))
	}
	shared, reading := sharedBudgets(l.repoID, l.issue, l.settings, time.Now()), l.meter.Read()
	judge(reading, nil)
	// What stays within the turn's share needs no word from the store, which may be away.
	committed := reading.Used.Total().Amount().Plus(reading.Pending.Less(next))
	if !admitted || !slices.ContainsFunc(shared, func(b budget) bool { return !b.within(committed, l.share) }) {
		return admitted, err
	}
	failure := l.store(ctx, shared, func(reading meter.Reading) record.Spending {
		if judge(reading, shared); !admitted {
			reading.Pending = reading.Pending.Less(next)
		}
		return l.setAside(reading)
	})
	switch {
	case errors.Is(failure, store.ErrLeaseLost):
		return false, failure
	case failure != nil: // The request waits for the store to come back.
		return false, ctx.Err()
	default:
		return admitted, err
	}
}
