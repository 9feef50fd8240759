package store

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"
)

// How long a request waits for the database, before it is answered from memory.
const (
	limitsReadTime  = time.Second
	limitsWriteTime = 3 * time.Second
	// limitsRetry is the pause between tries at a database that is away.
	limitsRetry = 500 * time.Millisecond
)

var errClosed = errors.New("the store is closed")

// RateLimits counts each installation's writes to GitHub across all processes, and remembers when
// GitHub has asked for quiet.
//
// While the database is away or locked, it answers at once from what this process last read and has
// done since, and stores that when the database is back. So its only errors are that the caller's
// context has ended, and that the store is closed.
type RateLimits struct {
	store  *Store
	limits writeLimits
}

// RateLimits returns the count under limits, which give the most writes for each length of time.
func (s *Store) RateLimits(limits map[time.Duration]int) RateLimits { return RateLimits{s, limits} }

// Spend counts one write if the limits allow it, and otherwise returns how long it is until they do.
func (l RateLimits) Spend(ctx context.Context, installation int64) (time.Duration, error) {
	if len(l.limits) == 0 {
		return 0, nil
	}
	return l.ask(ctx, limitsWriteTime,
		func(ctx context.Context) (time.Duration, error) { return l.spendStored(ctx, installation) },
		func() time.Duration { return l.store.usage.spend(installation, l.limits, l.store.now()) })
}

func (l RateLimits) spendStored(ctx context.Context, installation int64) (wait time.Duration, err error) {
	var writes []time.Time
	err = l.store.transact(ctx, func(tx *sql.Tx) error {
		now := l.store.now()
		if writes, err = storedWrites(ctx, tx, installation); err != nil {
			return err
		}
		if wait = l.limits.untilRoom(writes, 1, now); wait > 0 {
			return nil
		}
		writes = append(writes, now)
		_, err := tx.ExecContext(ctx, `DELETE FROM writes WHERE installation = $1 AND at < $2`, installation, now.Add(-l.limits.longest()).UnixMilli())
		if err != nil {
			return err
		}
		return insertWrite(ctx, tx, installation, now)
	})
	if err == nil {
		l.store.usage.sawWrites(installation, writes)
	}
	return wait, err
}

// UntilRoom returns how long it is until the limits allow some writes in a row.
func (l RateLimits) UntilRoom(ctx context.Context, installation int64, writes int) (time.Duration, error) {
	known := func() time.Duration {
		return l.limits.untilRoom(l.store.usage.writes(installation), writes, l.store.now())
	}
	return l.ask(ctx, limitsReadTime, func(ctx context.Context) (time.Duration, error) {
		stored, err := storedWrites(ctx, l.store.db, installation)
		if err == nil {
			l.store.usage.sawWrites(installation, stored)
		}
		return l.limits.untilRoom(stored, writes, l.store.now()), err
	}, known)
}

// KeepQuiet records that GitHub wants no request for some time.
func (l RateLimits) KeepQuiet(ctx context.Context, installation int64, wait time.Duration) error {
	until := l.store.now().Add(wait)
	l.store.usage.sawQuiet(installation, until)
	_, err := l.ask(ctx, limitsReadTime, func(ctx context.Context) (time.Duration, error) {
		return 0, l.store.setTime(ctx, quietName(installation), until)
	}, func() time.Duration {
		l.store.usage.saveQuietLater(installation, until)
		return 0
	})
	return err
}

// QuietFor returns what is left of that time.
func (l RateLimits) QuietFor(ctx context.Context, installation int64) (time.Duration, error) {
	left := func(stored time.Time) time.Duration {
		return max(0, l.store.usage.sawQuiet(installation, stored).Sub(l.store.now()))
	}
	return l.ask(ctx, limitsReadTime, func(ctx context.Context) (time.Duration, error) {
		until, err := l.store.getTime(ctx, quietName(installation))
		return left(until), err
	}, func() time.Duration { return left(time.Time{}) })
}

// ask returns the database's answer if that comes in time, and otherwise the one from memory.
func (l RateLimits) ask(ctx context.Context, timeout time.Duration, stored func(context.Context) (time.Duration, error), remembered func() time.Duration) (time.Duration, error) {
	s := l.store
	if s.open.Err() != nil {
		return 0, errClosed
	}
	if !s.usage.offline() {
		wait, err := abandonAfter(ctx, timeout, stored)
		if err == nil {
			return wait, nil
		}
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	wait := remembered()
	if s.usage.goOffline() {
		go s.catchUp()
	}
	return wait, nil
}

// abandonAfter returns at the timeout even if query does not, as when SQLite waits for a lock.
func abandonAfter(ctx context.Context, timeout time.Duration, query func(context.Context) (time.Duration, error)) (time.Duration, error) {
	ctx, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	type answer struct {
		wait time.Duration
		err  error
	}
	answered := make(chan answer, 1)
	go func() {
		wait, err := query(ctx)
		answered <- answer{wait, err}
	}()
	select {
	case a := <-answered:
		return a.wait, a.err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// catchUp stores what was counted without the database, and then uses the database again.
func (s *core) catchUp() {
	for {
		unsaved := s.usage.unsaved()
		if err := s.saveUsage(unsaved); err != nil {
			if !sleep(s.open, limitsRetry) {
				return
			}
		} else if s.usage.saved(unsaved) {
			return
		}
	}
}

// saveUsage takes the writers' lock even with nothing to save, which shows that the database is back.
func (s *core) saveUsage(unsaved []usageEvent) error {
	ctx, stop := context.WithTimeout(s.open, commitTime)
	defer stop()
	for _, event := range unsaved {
		if event.quiet {
			if err := s.setTime(ctx, quietName(event.installation), event.at); err != nil {
				return err
			}
		}
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, event := range unsaved {
			if !event.quiet {
				if err := insertWrite(ctx, tx, event.installation, event.at); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// storedWrites returns the times of an installation's writes, oldest first.
func storedWrites(ctx context.Context, db querier, installation int64) ([]time.Time, error) {
	rows, err := db.QueryContext(ctx, `SELECT at FROM writes WHERE installation = $1 ORDER BY at`, installation)
	return collect(rows, err, func(row scanner) (at time.Time, err error) {
		err = row.Scan(timeColumn(&at))
		return at, err
	})
}

func insertWrite(ctx context.Context, tx *sql.Tx, installation int64, at time.Time) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO writes (installation, at) VALUES ($1, $2)`, installation, at.UnixMilli())
	return err
}

func quietName(installation int64) string { return "quiet " + strconv.FormatInt(installation, 10) }
