package store

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"
)

// Ledger counts each installation's writes to GitHub across all processes, and remembers when
// GitHub has asked for quiet.
type Ledger struct {
	store  *Store
	limits map[time.Duration]int
}

// Ledger returns the ledger under limits, which hold the most writes for each length of time.
func (s *Store) Ledger(limits map[time.Duration]int) Ledger { return Ledger{s, limits} }

// Spend counts one write if the limits allow it, and otherwise returns how long it is until they do.
func (l Ledger) Spend(ctx context.Context, installation int64) (wait time.Duration, err error) {
	if len(l.limits) == 0 {
		return 0, nil
	}
	err = l.store.transact(ctx, func(tx *sql.Tx) error {
		if wait, err = l.untilRoom(ctx, tx, installation, 1); err != nil || wait > 0 {
			return err
		}
		now, longest := l.store.now(), time.Duration(0)
		for period := range l.limits {
			longest = max(longest, withSlack(period))
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM writes WHERE installation = $1 AND at < $2`, installation, now.Add(-longest).UnixMilli())
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO writes (installation, at) VALUES ($1, $2)`, installation, now.UnixMilli())
		}
		return err
	})
	return wait, err
}

// UntilRoom returns how long it is until the limits allow some writes in a row.
func (l Ledger) UntilRoom(ctx context.Context, installation int64, writes int) (time.Duration, error) {
	return l.untilRoom(ctx, l.store.db, installation, writes)
}

func (l Ledger) untilRoom(ctx context.Context, db querier, installation int64, writes int) (wait time.Duration, err error) {
	for period, most := range l.limits {
		var blocker time.Time
		err := db.QueryRowContext(ctx, `SELECT at FROM writes WHERE installation = $1 ORDER BY at DESC LIMIT 1 OFFSET $2`,
			installation, max(0, most-writes)).Scan(timeColumn(&blocker))
		if errors.Is(err, sql.ErrNoRows) {
			continue
		}
		if err != nil {
			return 0, err
		}
		wait = max(wait, blocker.Add(withSlack(period)).Sub(l.store.now()))
	}
	return wait, nil
}

// withSlack allows for a write's reaching GitHub some time after it was counted.
func withSlack(period time.Duration) time.Duration { return period + min(period/2, 2*time.Second) }

// KeepQuiet records that GitHub wants no request for some time.
func (l Ledger) KeepQuiet(ctx context.Context, installation int64, wait time.Duration) error {
	return l.store.setMark(ctx, quietMark(installation), l.store.now().Add(wait))
}

// QuietFor returns what is left of that time.
func (l Ledger) QuietFor(ctx context.Context, installation int64) (time.Duration, error) {
	until, err := l.store.mark(ctx, quietMark(installation))
	return max(0, until.Sub(l.store.now())), err
}

func quietMark(installation int64) string { return "quiet " + strconv.FormatInt(installation, 10) }
