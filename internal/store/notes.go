package store

import (
	"context"
	"database/sql"
	"time"
)

// Notebook is the notes of a session's role in its repository.
type Notebook struct{ lease *Lease }

// Notebook returns the notes that the store keeps for the session's role.
func (l *Lease) Notebook() Notebook { return Notebook{l} }

// Read returns the notes, or "" if there are none.
func (n Notebook) Read(ctx context.Context) (string, error) {
	l := n.lease
	var text string
	err := l.store.db.QueryRowContext(ctx, `SELECT body FROM notes WHERE repo_id = $1 AND role = $2`, l.Session.Repo.ID, l.Session.Role.Name).Scan(&text)
	return text, ignoreNoRows(err)
}

// Write replaces the notes.
func (n Notebook) Write(ctx context.Context, text string) error {
	l := n.lease
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		if err := l.fence(ctx, tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx,
			`INSERT INTO notes (repo_id, role, updated_at, body) VALUES ($1, $2, $3, $4)
			 ON CONFLICT (repo_id, role) DO UPDATE SET updated_at = excluded.updated_at, body = excluded.body`,
			l.Session.Repo.ID, l.Session.Role.Name, time.Now().UnixMilli(), storable(text))
		return err
	})
}
