package store

import (
	"context"
	"time"
)

// The table marks holds named times that all processes share. Each only moves forward.

// getTime returns the zero time for a name that was never set.
func (s *core) getTime(ctx context.Context, name string) (at time.Time, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT at FROM marks WHERE name = $1`, name).Scan(timeColumn(&at))
	return at, ignoreNoRows(err)
}

func (s *core) setTime(ctx context.Context, name string, at time.Time) error {
	_, err := s.db.ExecContext(ctx,
		`INSERT INTO marks (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = excluded.at WHERE marks.at < excluded.at`,
		name, at.UnixMilli())
	return err
}

// Due reports whether a chore was last done at least a period ago. Of the processes that ask at
// about the same time, one is told so, and should do it.
func (s *Store) Due(ctx context.Context, chore string, period time.Duration) (bool, error) {
	return s.due(ctx, chore, period)
}

func (s *core) due(ctx context.Context, chore string, period time.Duration) (bool, error) {
	now := s.now()
	return changed(s.db.ExecContext(ctx,
		`INSERT INTO marks (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = excluded.at WHERE marks.at <= $3`,
		"chore "+chore, now.UnixMilli(), now.Add(-period).UnixMilli()))
}

// Checked returns the time, by GitHub's clock, up to which failed deliveries have been
// asked for again.
func (s Deliveries) Checked(ctx context.Context) (time.Time, error) {
	return s.getTime(ctx, "deliveries checked")
}

// SetChecked moves that time forward.
func (s Deliveries) SetChecked(ctx context.Context, at time.Time) error {
	return s.setTime(ctx, "deliveries checked", at)
}
