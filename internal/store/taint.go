package store

import "context"

// Taint records that an agent on the session's issue, or on one of its pull requests, has been shown an
// outsider's text. That lasts, since whatever the agent leaves there may repeat the text.
func (l *Lease) Taint(ctx context.Context) error {
	_, err := l.store.db.ExecContext(ctx,
		`INSERT INTO tainted_issues (repo_id, issue) VALUES ($1, $2) ON CONFLICT DO NOTHING`, l.Session.Repo.ID, l.Session.Issue)
	return err
}

// Tainted reports whether that has been recorded for an issue or a pull request of the session's repository.
func (l *Lease) Tainted(ctx context.Context, number int) (tainted bool, err error) {
	err = l.store.db.QueryRowContext(ctx,
		`SELECT EXISTS (SELECT 1 FROM tainted_issues WHERE repo_id = $1
		                AND (issue = $2 OR issue IN (SELECT issue FROM sessions WHERE repo_id = $1 AND opened = $2)))`,
		l.Session.Repo.ID, number).Scan(&tainted)
	return tainted, err
}
