package store

import (
	"context"
	"time"
)

// Census is the state of the whole service, across its processes.
type Census struct {
	// Queued counts the running sessions that no worker holds, too.
	Queued, Running, Publishing int
	// OldestQueued is when the longest waiting was created. It and Paused are zero if there is none.
	OldestQueued, Paused time.Time
	// Workers are those alive, and Places is how many sessions they can run at once.
	Workers, Places int
	// Jobs are unfinished, and FailingJobs are those of them whose last try failed.
	Jobs, FailingJobs int
}

// Census counts what is going on now.
func (s *Store) Census(ctx context.Context) (c Census, err error) {
	err = s.db.QueryRowContext(ctx, `
		WITH active AS (
		    SELECT created_at, CASE WHEN state = 'running' AND held_until < $1 THEN 'queued' ELSE state END AS state
		    FROM sessions WHERE state <> 'finished')
		SELECT (SELECT count(*) FROM active WHERE state = 'queued'),
		       (SELECT count(*) FROM active WHERE state = 'running'),
		       (SELECT count(*) FROM active WHERE state = 'publishing'),
		       (SELECT coalesce(min(created_at), 0) FROM active WHERE state = 'queued'),
		       (SELECT coalesce(min(since), 0) FROM pause),
		       (SELECT count(*) FROM workers WHERE alive_until >= $1),
		       (SELECT CAST(coalesce(sum(places), 0) AS BIGINT) FROM workers WHERE alive_until >= $1),
		       (SELECT count(*) FROM river_job WHERE state IN ('available', 'running', 'scheduled', 'retryable')),
		       (SELECT count(*) FROM river_job WHERE state IN ('available', 'retryable') AND attempt > 0)`,
		s.now().UnixMilli()).
		Scan(&c.Queued, &c.Running, &c.Publishing, timeColumn(&c.OldestQueued), timeColumn(&c.Paused),
			&c.Workers, &c.Places, &c.Jobs, &c.FailingJobs)
	return c, err
}
