package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/paddock-app/paddock/internal/record"
)

// AddStop keeps a stop that was written on an issue or pull request. A delivery adds one at most once.
func (s Triggers) AddStop(ctx context.Context, repoID int64, number int, delivery string, stop record.Stop) error {
	body, err := json.Marshal(stop)
	if err != nil {
		return err
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO stops (repo_id, number, delivery, body) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			repoID, number, delivery, string(body))
		return err
	})
}

// Stops returns those on an issue or pull request, and on the issue for which a session opened it.
func (s Triggers) Stops(ctx context.Context, repoID int64, number int) ([]record.Stop, error) {
	rows, err := s.db.QueryContext(ctx,
		`SELECT body FROM stops WHERE repo_id = $1
		 AND (number = $2 OR number IN (SELECT issue FROM sessions WHERE repo_id = $1 AND opened = $2)) ORDER BY delivery`, repoID, number)
	return collect(rows, err, func(row scanner) (stop record.Stop, err error) {
		err = row.Scan(jsonColumn(&stop))
		return stop, err
	})
}
