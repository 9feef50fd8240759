package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/sandbox"
)

// selectNext finds the session that worker $1 should run next at time $3. The worker has the modes $2,
// of which $4 are paused, and takes a lease that ended before $5 for lapsed.
//
// A queue would fix the order on arrival. This chooses when there is room: a session that was
// interrupted, and otherwise the installation, and then its repository, that has the fewest sessions
// running and has waited longest. A mode that no worker has is anybody's, since trying it is what tells
// the user the remedy. A worker's own session is still running there unless its lease was ended.
//
// Without MATERIALIZED, SQLite reads an installation's whole history for each of its repositories.
const selectNext = `
WITH alive AS MATERIALIZED (SELECT id, modes FROM workers WHERE alive_until >= $5),
running AS MATERIALIZED (SELECT installation, repo_id FROM sessions WHERE ready_at > 0 AND held_until >= $3),
due AS MATERIALIZED (
    SELECT id, installation, repo_id, created_at, held_until FROM sessions
    WHERE NOT EXISTS (SELECT 1 FROM pause) AND ready_at > 0 AND ready_at <= $3 AND held_until < $5 AND (
        worker = $1 AND held_until <= 1 OR
        worker <> $1 AND worker NOT IN (SELECT id FROM alive) AND $4 NOT LIKE '% ' || mode || ' %' AND (
            $2 LIKE '% ' || mode || ' %'
            OR NOT EXISTS (SELECT 1 FROM alive WHERE id <> $1 AND modes LIKE '% ' || sessions.mode || ' %')))
),
repos AS MATERIALIZED (
    SELECT installation, repo_id, max(held_until) AS interrupted, min(created_at) AS since
    FROM due GROUP BY installation, repo_id
)
SELECT id FROM due WHERE repo_id = (
    SELECT repo_id FROM repos r ORDER BY
        interrupted DESC,
        (SELECT count(*) FROM running WHERE installation = r.installation),
        (SELECT max(taken_at) FROM sessions WHERE installation = r.installation),
        (SELECT count(*) FROM running WHERE repo_id = r.repo_id),
        (SELECT max(taken_at) FROM sessions WHERE repo_id = r.repo_id),
        since
    LIMIT 1
) ORDER BY held_until DESC, created_at LIMIT 1`

// runSessions keeps the worker busy until ctx ends, and returns once its sessions have.
func (w *Worker) runSessions(ctx context.Context, run func(context.Context, *Lease) error) {
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	running := make(chan struct{}, w.options.Capacity)
	var sessions sync.WaitGroup
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case running <- struct{}{}:
			if lease := w.await(ctx); lease != nil {
				sessions.Go(func() {
					defer func() { <-running }()
					logRetry(ctx, lease, lease.use(working, run))
				})
			}
		}
	}
	zerolog.Ctx(ctx).Info().Stringer("deadline", w.options.Drain).Msg("draining")
	deadline := time.AfterFunc(w.options.Drain, interrupt)
	defer deadline.Stop()
	sessions.Wait()
}

func logRetry(ctx context.Context, lease *Lease, err error) {
	if err == nil {
		return
	}
	log := lease.logger(ctx)
	if _, ok := postponement(err); ok {
		log.Info().Err(err).Msg("run postponed")
		return
	}
	log.Warn().Err(err).Msg("the run will be tried again")
}

// await returns the lease on the worker's next session, or nil once ctx has ended.
func (w *Worker) await(ctx context.Context) *Lease {
	for ctx.Err() == nil {
		// A claim is seen through, or it might commit with nobody to use it.
		taking, stop := context.WithTimeout(context.WithoutCancel(ctx), w.store.self.lease/2)
		lease, err := w.take(taking)
		stop()
		if lease != nil {
			return lease
		}
		pause := pollEvery
		if err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("no session could be taken")
			pause = 2 * time.Second
		}
		select {
		case <-ctx.Done():
		case <-w.store.ready:
		case <-time.After(pause):
		}
	}
	return nil
}

// take claims the session that is next. It returns nil if none waits.
func (w *Worker) take(ctx context.Context) (*Lease, error) {
	s := w.store
	for {
		var id string
		offer := w.offer.Load()
		err := s.db.QueryRowContext(ctx, selectNext, s.self.id, modeList(offer.Modes), s.now().UnixMilli(), modeList(offer.Paused), w.lapsedBefore()).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			return nil, nil //nolint:nilnil // an empty queue is no error
		}
		if err != nil {
			return nil, err
		}
		lease, err := s.claim(ctx, id, record.Running)
		if beaten := errors.Is(err, errLeased) || lease == nil && err == nil; !beaten {
			return lease, err
		}
	}
}

// mustWait reports whether the sessions that are queued or running are more than the workers have room
// for, leaving out those on which the mode is paused, or the whole service is paused.
func (s *core) mustWait(ctx context.Context, tx *sql.Tx, mode sandbox.Mode) (full bool, err error) {
	err = tx.QueryRowContext(ctx,
		`SELECT (SELECT count(*) FROM sessions WHERE state <> 'finished' AND state <> $1)
		      > (SELECT coalesce(sum(places), 0) FROM workers WHERE alive_until >= $2 AND paused_modes NOT LIKE $3)
		     OR EXISTS (SELECT 1 FROM pause)`,
		record.Publishing, s.now().UnixMilli(), "% "+mode+" %").Scan(&full)
	return full, err
}

// Pause keeps every worker from starting to run a session until [Store.Resume]. All else goes on:
// deliveries become queued sessions, and those that are running end and are published.
func (s *Store) Pause(ctx context.Context) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO pause (id, since) VALUES (1, $1) ON CONFLICT DO NOTHING`, s.now().UnixMilli())
		return err
	})
}

// Resume ends the pause, and reports whether there was one.
func (s *Store) Resume(ctx context.Context) (bool, error) {
	return changed(s.db.ExecContext(ctx, `DELETE FROM pause`))
}

// pausedSince returns the zero time unless there is a pause.
func pausedSince(ctx context.Context, db querier) (since time.Time, err error) {
	err = db.QueryRowContext(ctx, `SELECT since FROM pause`).Scan(timeColumn(&since))
	return since, ignoreNoRows(err)
}
