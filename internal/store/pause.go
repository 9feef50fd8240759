package store

import (
	"context"
	"database/sql"
	"time"
)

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
