package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/paddock-app/paddock/roles"
)

// Schedule is a role's schedule in one repository.
type Schedule struct {
	RepoID, Installation int64
	Role                 string
	// Times is [roles.Schedule.Times].
	Times string
	// Due is the earliest time that has not been run.
	Due time.Time
	// Issue carried the latest run, and is zero before the first.
	Issue int
}

// Replace makes those of the given roles a repository's only schedules. One whose times are the same stays due when it was.
func (s Schedules) Replace(ctx context.Context, installation, repoID int64, scheduled []roles.Role, now time.Time) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		// Every row is taken for removed, until it turns out to be wanted.
		if _, err := tx.ExecContext(ctx, `UPDATE schedules SET installation = 0 WHERE repo_id = $1`, repoID); err != nil {
			return err
		}
		for _, role := range scheduled {
			_, err := tx.ExecContext(ctx,
				`INSERT INTO schedules (repo_id, role, installation, times, due_at) VALUES ($1, $2, $3, $4, $5)
				 ON CONFLICT (repo_id, role) DO UPDATE SET installation = excluded.installation, times = excluded.times,
				     due_at = CASE WHEN schedules.times = excluded.times THEN schedules.due_at ELSE excluded.due_at END`,
				repoID, role.Name, installation, role.Schedule.Times(), role.Schedule.Next(now).UnixMilli())
			if err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `UPDATE schedules SET times = '' WHERE repo_id = $1 AND installation = 0`, repoID)
		return err
	})
}

// Take returns the schedule that has been due for longest, and keeps it from everybody else for a while.
// It is due again after that, unless [Schedules.Advance] has been called.
func (s Schedules) Take(ctx context.Context, now time.Time, hold time.Duration) (due Schedule, found bool, _ error) {
	for {
		err := s.db.QueryRowContext(ctx,
			`SELECT repo_id, role, installation, times, due_at, issue FROM schedules
			 WHERE times <> '' AND due_at <= $1 AND held_until <= $1 ORDER BY held_until, due_at LIMIT 1`, now.UnixMilli()).
			Scan(&due.RepoID, &due.Role, &due.Installation, &due.Times, timeColumn(&due.Due), &due.Issue)
		if err != nil {
			return due, false, ignoreNoRows(err)
		}
		taken, err := changed(s.db.ExecContext(ctx,
			`UPDATE schedules SET held_until = $1 WHERE repo_id = $2 AND role = $3 AND due_at = $4 AND held_until <= $5`,
			now.Add(hold).UnixMilli(), due.RepoID, due.Role, due.Due.UnixMilli(), now.UnixMilli()))
		if taken || err != nil {
			return due, taken, err
		}
	}
}

// Advance ends the hold on a schedule, and gives it its next time unless its times have changed meanwhile.
func (s Schedules) Advance(ctx context.Context, taken Schedule, next time.Time) error {
	_, err := s.db.ExecContext(ctx,
		`UPDATE schedules SET held_until = 0, due_at = CASE WHEN due_at = $1 THEN $2 ELSE due_at END WHERE repo_id = $3 AND role = $4`,
		taken.Due.UnixMilli(), next.UnixMilli(), taken.RepoID, taken.Role)
	return err
}

// SetIssue records the issue that carries a schedule's runs from now on.
func (s Schedules) SetIssue(ctx context.Context, taken Schedule, issue int) error {
	_, err := s.db.ExecContext(ctx, `UPDATE schedules SET issue = $1 WHERE repo_id = $2 AND role = $3`, issue, taken.RepoID, taken.Role)
	return err
}

// RenewBudget keeps the sessions so far from counting towards the budget of a schedule's issue.
func (s Schedules) RenewBudget(ctx context.Context, taken Schedule) error {
	_, err := s.db.ExecContext(ctx, `UPDATE schedules SET budget_since = $1 WHERE repo_id = $2 AND role = $3`, s.now().UnixMilli(), taken.RepoID, taken.Role)
	return err
}

// SurveyDue reports whether the caller is to look for schedules in every repository now, as one caller is in each period.
func (s Schedules) SurveyDue(ctx context.Context, period time.Duration) (bool, error) {
	return s.due(ctx, "schedules", period)
}

// AskForSurvey makes that due at once.
func (s Schedules) AskForSurvey(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `DELETE FROM marks WHERE name = 'chore schedules'`)
	return err
}
