package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/paddock-app/paddock/internal/record"
)

// A chain is the sessions that followed from one request by a person, through hand-offs and
// wake-ups. Its id is that of its first session.

// Rounds returns how many sessions of a role a chain has had.
func (s Sessions) Rounds(ctx context.Context, chain, role string) (rounds int, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM sessions WHERE chain = $1 AND role = $2`, chain, role).Scan(&rounds)
	return rounds, err
}

// Opener returns the session that opened a pull request, or [ErrNoSession].
func (s Sessions) Opener(ctx context.Context, repoID int64, pull int) (record.Session, error) {
	session, err := scanSession(s.db.QueryRowContext(ctx,
		selectSessions+`WHERE repo_id = $1 AND opened = $2 ORDER BY created_at LIMIT 1`, repoID, pull))
	if errors.Is(err, sql.ErrNoRows) {
		return session, fmt.Errorf("%w opened #%d", ErrNoSession, pull)
	}
	return session, err
}

// OpenedAny reports whether a session has opened a pull request in a repository.
func (s Sessions) OpenedAny(ctx context.Context, repoID int64) (opened bool, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM sessions WHERE repo_id = $1 AND opened > 0)`, repoID).Scan(&opened)
	return opened, err
}

// LatestChain returns the chain of the latest session on an issue or its pull requests.
func (s Sessions) LatestChain(ctx context.Context, repoID int64, issue int) (chain string, err error) {
	err = s.db.QueryRowContext(ctx,
		`SELECT chain FROM sessions WHERE repo_id = $1 AND issue = $2 ORDER BY created_at DESC LIMIT 1`, repoID, issue).Scan(&chain)
	return chain, err
}

// beginChain makes the leased session, whose row the caller has locked, the first of a new chain.
func (l *Lease) beginChain(ctx context.Context, tx *sql.Tx) error {
	stored, err := getSession(ctx, tx, l.id)
	if err != nil {
		return err
	}
	record.Apply(&stored, record.ChainBegun{})
	record.Apply(l.Session, record.ChainBegun{})
	if _, err := tx.ExecContext(ctx, `UPDATE sessions SET chain = id WHERE id = $1`, l.id); err != nil {
		return err
	}
	return saveRequest(ctx, tx, l.id, stored.Request)
}
