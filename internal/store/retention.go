package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// ErrExpired means that what was asked for has been deleted.
var ErrExpired = errors.New("deleted at the end of its period under retention")

// Expired reports whether retention has deleted a stream. For [Bundle] that is the session's work in
// whichever form it was kept.
func (s *Session) Expired(stream Stream) bool {
	return slices.ContainsFunc(s.Run.Expired, func(gone Stream) bool { return stream == gone || stream == companion(gone) })
}

// KeepsWork reports whether Paddock has the only copy of what the session changed: because it was
// held back, waits for approval, could not be pushed or could not be bundled.
func (s *Session) KeepsWork() bool {
	return (s.Run.Work.Bundled && s.Outputs.Push.Commit == "" || s.Run.Work.Stranded != "") && !s.Expired(Bundle)
}

// Holding returns the ids of the sessions that finished before a time and still have a stream.
func (s *Store) Holding(ctx context.Context, stream Stream, before time.Time) ([]string, error) {
	rows, err := s.db.QueryContext(ctx,
		`SELECT id FROM sessions WHERE state = 'finished' AND finished_at < $1
		 AND id IN (SELECT session_id FROM chunks WHERE seq = 0 AND stream IN ($2, $3))`,
		before.UnixMilli(), stream, companion(stream))
	return collect(rows, err, scanOne[string])
}

// companion returns the stream that lives as long as another, which may be that stream itself.
func companion(stream Stream) Stream {
	switch stream {
	case Transcript:
		return Setup
	case Bundle:
		return LFS
	default:
		return stream
	}
}

// Expire deletes a stream of a finished session and records that, if due agrees. Nothing can send
// the session back to publishing between the two.
func (s *Store) Expire(ctx context.Context, id string, stream Stream, due func(*Session) bool) (session Session, expired bool, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		if session, err = getSession(ctx, tx, id); err != nil || session.State != Finished || session.Expired(stream) || !due(&session) {
			return err
		}
		marked := session.Run
		marked.Expired = append(slices.Clone(marked.Expired), stream)
		run, err := json.Marshal(marked)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE sessions SET run = $1 WHERE id = $2`, string(run), id); err != nil {
			return err
		}
		expired = true
		_, err = tx.ExecContext(ctx, `DELETE FROM chunks WHERE session_id = $1 AND stream IN ($2, $3)`, id, stream, companion(stream))
		return err
	})
	return session, expired && err == nil, err
}

// ForgetDeliveries deletes the ids of those received before a time, and returns how many there were.
func (s *Store) ForgetDeliveries(ctx context.Context, before time.Time) (total int64, err error) {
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

// KeptWork returns the finished sessions for which [Session.KeepsWork] holds, oldest first: those of
// one repository or, if its id is zero, all.
func (s *Store) KeptWork(ctx context.Context, repoID int64) ([]Session, error) {
	rows, err := s.db.QueryContext(ctx, selectSessions+
		`WHERE CAST($1 AS BIGINT) IN (0, repo_id) AND state = 'finished' AND outcome NOT IN ('pr-opened', 'pr-updated')
		 AND (run LIKE '%"bundled":%' OR run LIKE '%"stranded":%') ORDER BY created_at`, repoID)
	sessions, err := collect(rows, err, scanSession)
	return slices.DeleteFunc(sessions, func(s Session) bool { return !s.KeepsWork() }), err
}
