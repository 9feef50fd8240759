package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// selectTurn finds the session that worker $1, with the modes $2, should run next at time $3.
//
// A queue would fix the order on arrival. This chooses when a place is free: a session that was
// interrupted, and otherwise the installation, and then its repository, that has the fewest sessions
// running and has waited longest for a turn. A mode that no worker offers is anybody's, since
// trying it is what tells the user the remedy.
//
// Without MATERIALIZED, SQLite reads an installation's whole history for each of its repositories.
const selectTurn = `
WITH alive AS MATERIALIZED (SELECT id, modes FROM workers WHERE alive_until >= $3),
running AS MATERIALIZED (SELECT installation, repo_id FROM sessions WHERE ready_at > 0 AND held_until >= $3),
due AS MATERIALIZED (
    SELECT id, installation, repo_id, created_at, held_until FROM sessions
    WHERE NOT EXISTS (SELECT 1 FROM pause) AND ready_at > 0 AND ready_at <= $3 AND held_until < $3 AND (
        worker = $1 OR worker NOT IN (SELECT id FROM alive) AND (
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

// runSessions keeps the worker's places full until ctx ends, and returns once they are empty.
func (w *Worker) runSessions(ctx context.Context, run func(context.Context, *Hold) error) {
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	places := make(chan struct{}, w.options.Places)
	var sessions sync.WaitGroup
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case places <- struct{}{}:
			if hold := w.await(ctx); hold != nil {
				sessions.Go(func() {
					defer func() { <-places }()
					logRetry(ctx, hold, hold.use(working, run))
				})
			}
		}
	}
	zerolog.Ctx(ctx).Info().Stringer("deadline", w.options.Drain).Msg("draining")
	deadline := time.AfterFunc(w.options.Drain, interrupt)
	defer deadline.Stop()
	sessions.Wait()
}

func logRetry(ctx context.Context, hold *Hold, err error) {
	if err == nil {
		return
	}
	log := hold.logger(ctx)
	if _, ok := postponement(err); ok {
		log.Info().Err(err).Msg("run postponed")
		return
	}
	log.Warn().Err(err).Msg("the run will be tried again")
}

// await returns the hold on the worker's next session, or nil once ctx has ended.
func (w *Worker) await(ctx context.Context) *Hold {
	for ctx.Err() == nil {
		// A claim is seen through, or it might commit with nobody to use it.
		taking, stop := context.WithTimeout(context.WithoutCancel(ctx), w.store.holder.lease/2)
		hold, err := w.take(taking)
		stop()
		if hold != nil {
			return hold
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

// take claims the session whose turn it is. It returns nil if none waits.
func (w *Worker) take(ctx context.Context) (*Hold, error) {
	s := w.store
	for {
		var id string
		err := s.db.QueryRowContext(ctx, selectTurn, s.holder.id, *w.modes.Load(), s.now().UnixMilli()).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			return nil, nil //nolint:nilnil // an empty queue is no error
		}
		if err != nil {
			return nil, err
		}
		hold, err := s.claim(ctx, id, Running)
		if beaten := errors.Is(err, heldError{}) || hold == nil && err == nil; !beaten {
			return hold, err
		}
	}
}

// mustWait reports whether the sessions that are queued or running outnumber the workers' places,
// or there is a pause.
func (s *Store) mustWait(ctx context.Context, tx *sql.Tx) (full bool, err error) {
	err = tx.QueryRowContext(ctx,
		`SELECT (SELECT count(*) FROM sessions WHERE state <> 'finished' AND state <> $1)
		      > (SELECT coalesce(sum(places), 0) FROM workers WHERE alive_until >= $2)
		     OR EXISTS (SELECT 1 FROM pause)`,
		Publishing, s.now().UnixMilli()).Scan(&full)
	return full, err
}
