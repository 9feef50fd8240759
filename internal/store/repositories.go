package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

// Under returns the ids of the repositories that have had a session under an installation.
func (s Repos) Under(ctx context.Context, installation int64) ([]int64, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT DISTINCT repo_id FROM sessions WHERE installation = $1`, installation)
	return collect(rows, err, scanOne[int64])
}

// Unfinished returns a repository's active sessions, and the triggers that wait there.
func (s Repos) Unfinished(ctx context.Context, repoID int64) ([]record.Session, []record.Waiting, error) {
	// Triggers first: one may become a session meanwhile.
	rows, err := s.db.QueryContext(ctx, `SELECT role, body FROM triggers WHERE repo_id = $1 AND session_id IS NULL`, repoID)
	triggers, err := collect(rows, err, scanWaiting)
	if err != nil {
		return nil, nil, err
	}
	sessions, err := querySessions(ctx, s.db, `WHERE repo_id = $1 AND state <> 'finished'`, repoID)
	return sessions, triggers, err
}

// MarkRemoved records that the App has left a repository, so that every worker deletes its files.
func (s Repos) MarkRemoved(ctx context.Context, repoID int64) error {
	_, err := s.db.ExecContext(ctx,
		`INSERT INTO departures (repo_id, at) VALUES ($1, $2) ON CONFLICT (repo_id) DO UPDATE SET at = excluded.at`,
		repoID, time.Now().UnixMilli())
	return err
}

// Removed returns the ids of the repositories that the App has left, and that have had no session since.
func (s Repos) Removed(ctx context.Context) ([]int64, error) {
	rows, err := s.db.QueryContext(ctx,
		`SELECT repo_id FROM departures d WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE repo_id = d.repo_id AND created_at > d.at)`)
	return collect(rows, err, scanOne[int64])
}

// Relocate gives a repository's sessions and waiting triggers its present name and installation.
func (s Repos) Relocate(ctx context.Context, installation int64, repo webhook.Repo) error {
	_, triggers, err := s.Unfinished(ctx, repo.ID)
	if err != nil {
		return err
	}
	for _, waiting := range triggers {
		body, err := json.Marshal(waiting.At(installation, repo))
		if err == nil {
			_, err = s.db.ExecContext(ctx, `UPDATE triggers SET body = $1 WHERE delivery = $2 AND repo_id = $3 AND number = $4 AND role = $5`,
				string(body), waiting.Delivery, repo.ID, waiting.Subject.Number, waiting.Role)
		}
		if err != nil {
			return err
		}
	}
	rows, err := s.db.QueryContext(ctx,
		`SELECT id FROM sessions WHERE repo_id = $1 AND (repo <> $2 OR installation <> $3) ORDER BY created_at DESC`,
		repo.ID, repo.FullName(), installation)
	ids, err := collect(rows, err, scanOne[string])
	if err != nil {
		return err
	}
	for _, id := range ids {
		err := s.atomically(ctx, func(tx *sql.Tx) error {
			session, err := lockSession(ctx, tx, id)
			if err != nil {
				return err
			}
			record.Relocate(&session, installation, repo)
			if _, err := tx.ExecContext(ctx, `UPDATE sessions SET cancel_reason = $1 WHERE id = $2`, session.CancelReason, id); err != nil {
				return err
			}
			return saveRequest(ctx, tx, id, session.Request)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
