package store

import (
	"context"
	"time"
)

// Stats is the state of the whole service, across its processes.
type Stats struct {
	// Queued counts the running sessions that no worker has leased, too.
	Queued, Running, Publishing int
	// OldestQueued is when the longest waiting was created. It and Paused are zero if there is none.
	OldestQueued, Paused time.Time
	// Workers are those alive, and Capacity is how many sessions they can run at once.
	Workers, Capacity int
	// Jobs are unfinished, and FailingJobs are those of them whose last try failed.
	Jobs, FailingJobs int
}

// Stats counts what is going on now.
func (s *Store) Stats(ctx context.Context) (c Stats, err error) {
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
		       (SELECT CAST(coalesce(sum(places), 0) AS BIGINT) FROM workers WHERE alive_until >= $1)`,
		s.now().UnixMilli()).
		Scan(&c.Queued, &c.Running, &c.Publishing, timeColumn(&c.OldestQueued), timeColumn(&c.Paused), &c.Workers, &c.Capacity)
	if err == nil {
		c.Jobs, c.FailingJobs, err = s.countJobs(ctx)
	}
	return c, err
}
