package store

import (
	"context"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

const (
	// An edit takes a request or two. A session that would wait longer than statusWait gives its place up.
	statusWait = 5 * time.Second
	statusPoll = 50 * time.Millisecond
)

// LockStatus keeps every other session, on any worker, from the status comment of an issue or pull request
// in the session's repository. The lock ends with the lease if unlock is never called.
func (l *Lease) LockStatus(ctx context.Context, number int) (unlock func(), _ error) {
	s, repo := l.store, l.repoID
	unlock = func() {
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), statusWait)
		defer stop()
		_, _ = s.db.ExecContext(ctx, `DELETE FROM status_locks WHERE repo_id = $1 AND number = $2 AND session_id = $3 AND attempt = $4`,
			repo, number, l.id, l.attempt)
	}
	for began := time.Now(); time.Since(began) < statusWait; {
		locked, err := changed(s.db.ExecContext(ctx,
			`INSERT INTO status_locks (repo_id, number, session_id, attempt) VALUES ($1, $2, $3, $4)
			 ON CONFLICT (repo_id, number) DO UPDATE SET session_id = excluded.session_id, attempt = excluded.attempt
			 WHERE status_locks.session_id = excluded.session_id OR EXISTS (
			     SELECT 1 FROM sessions s WHERE s.id = status_locks.session_id
			     AND (s.attempt > status_locks.attempt OR s.attempt = status_locks.attempt AND s.held_until < $5))`,
			repo, number, l.id, l.attempt, s.now().UnixMilli()))
		if err != nil || locked {
			return unlock, err
		}
		if !sleep(ctx, statusPoll) {
			return nil, ctx.Err()
		}
	}
	return nil, record.WaitFor(time.Second, "another session is editing the status comment")
}
