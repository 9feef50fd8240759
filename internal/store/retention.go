package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

// SessionsWith returns the ids of the sessions that finished before a time and still have a stream.
func (s Streams) SessionsWith(ctx context.Context, stream record.Stream, before time.Time) ([]string, error) {
	first, second := stream.Companions()
	rows, err := s.db.QueryContext(ctx,
		`SELECT id FROM sessions WHERE state = 'finished' AND finished_at < $1
		 AND id IN (SELECT session_id FROM chunks WHERE seq = 0 AND stream IN ($2, $3, $4))`,
		before.UnixMilli(), stream, first, second)
	return collect(rows, err, scanOne[string])
}

// Expire deletes a stream of a finished session and records that, if due agrees. Nothing can send
// the session back to publishing between the two.
func (s Streams) Expire(ctx context.Context, id string, stream record.Stream, due func(*record.Session) bool) (session record.Session, expired bool, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		if session, err = getSession(ctx, tx, id); err != nil {
			return err
		}
		if marked := session; !due(&session) || !record.Expire(&marked, stream) {
			return nil
		} else if err := saveProgress(ctx, tx, &marked); err != nil {
			return err
		}
		expired = true
		first, second := stream.Companions()
		_, err = tx.ExecContext(ctx, `DELETE FROM chunks WHERE session_id = $1 AND stream IN ($2, $3, $4)`, id, stream, first, second)
		return err
	})
	return session, expired && err == nil, err
}

// Forget deletes the ids of those received before a time, and returns how many there were.
func (s Deliveries) Forget(ctx context.Context, before time.Time) (total int64, err error) {
	// A few at a time, since new deliveries wait for SQLite meanwhile.
	for {
		result, err := s.db.ExecContext(ctx,
			`DELETE FROM deliveries WHERE id IN (SELECT id FROM deliveries WHERE received_at < $1 LIMIT 1000)`, before.UnixMilli())
		if err != nil {
			return total, err
		}
		deleted, err := result.RowsAffected()
		if total += deleted; err != nil || deleted == 0 {
			return total, err
		}
	}
}
