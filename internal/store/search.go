package store

import (
	"context"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// Filter chooses sessions. Repos must name their repository, and any other field that is zero matches all.
type Filter struct {
	Repos []int64
	// Number is an issue or a pull request. An issue includes the pull requests opened for it.
	Number  int
	Role    string
	Mode    sandbox.Mode
	State   record.State
	Outcome roles.Outcome
	// Before is a session's id. Only older sessions match.
	Before string
}

// Search returns the latest sessions that match, newest first.
func (s Sessions) Search(ctx context.Context, f Filter, limit int) ([]record.Session, error) {
	if len(f.Repos) == 0 {
		return nil, nil
	}
	where := conditions{args: []any{limit}}
	where.add(f.Number != 0, "(number = $%[1]d OR issue = $%[1]d)", f.Number)
	where.add(f.Role != "", "role = $%d", f.Role)
	where.add(f.Mode != "", "mode = $%d", f.Mode)
	where.add(f.State != "", "state = $%d", f.State)
	where.add(f.Outcome != "", "outcome = $%d", f.Outcome)
	where.add(f.Before != "", "(created_at, id) < (SELECT created_at, id FROM sessions WHERE id = $%d)", f.Before)
	return querySessions(ctx, s.db, `WHERE repo_id IN (`+idList(f.Repos)+`)`+where.text+` ORDER BY created_at DESC, id DESC LIMIT $1`, where.args...)
}

// RoleIn is a role that has had a session in a repository.
type RoleIn struct {
	RepoID int64
	Role   string
}

// RolesRun returns each role that has had a session, once for each repository.
func (s Sessions) RolesRun(ctx context.Context) ([]RoleIn, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT DISTINCT repo_id, role FROM sessions`)
	return collect(rows, err, func(row scanner) (RoleIn, error) {
		var r RoleIn
		err := row.Scan(&r.RepoID, &r.Role)
		return r, err
	})
}

// Successor returns the id of the next session in a session's slot, or "" if there is none yet.
func (s Sessions) Successor(ctx context.Context, of *record.Session) (id string, err error) {
	err = s.db.QueryRowContext(ctx,
		`SELECT id FROM sessions WHERE repo_id = $1 AND issue = $2 AND number = $3 AND role = $4 AND created_at > $5
		 ORDER BY created_at LIMIT 1`,
		of.Repo.ID, of.Issue, of.Subject.Number, of.Role.Name, of.Created.UnixMilli()).Scan(&id)
	return id, ignoreNoRows(err)
}

// Previous returns the latest earlier session of the same role and repository that began to run, if there is one.
func (s Sessions) Previous(ctx context.Context, to *record.Session) (previous record.Session, found bool, err error) {
	previous, err = scanSession(s.db.QueryRowContext(ctx, selectSessions+
		`WHERE repo_id = $1 AND role = $2 AND created_at < $3 AND started_at > 0 ORDER BY created_at DESC LIMIT 1`,
		to.Repo.ID, to.Role.Name, to.Created.UnixMilli()))
	return previous, err == nil, ignoreNoRows(err)
}

// Latest returns the newest sessions in a slot, newest first.
func (s Sessions) Latest(ctx context.Context, slot record.Slot, limit int) ([]record.Session, error) {
	return querySessions(ctx, s.db, `WHERE repo_id = $1 AND number = $2 AND role = $3 ORDER BY created_at DESC LIMIT $4`,
		slot.RepoID, slot.Number, slot.Role, limit)
}

// OfIssue returns the newest sessions on an issue and the pull requests that were opened for it, newest first.
func (s Sessions) OfIssue(ctx context.Context, repoID int64, issue, limit int) ([]record.Session, error) {
	return querySessions(ctx, s.db, `WHERE repo_id = $1 AND issue = $2 ORDER BY created_at DESC LIMIT $3`, repoID, issue, limit)
}

// WithKeptWork returns the finished sessions for which [record.Session.KeepsWork] holds, oldest first: those of
// one repository or, if its id is zero, all.
func (s Sessions) WithKeptWork(ctx context.Context, repoID int64) ([]record.Session, error) {
	sessions, err := querySessions(ctx, s.db, `WHERE CAST($1 AS BIGINT) IN (0, repo_id) AND state = 'finished' AND keeps_work = 1 ORDER BY created_at`, repoID)
	return slices.DeleteFunc(sessions, func(s record.Session) bool { return !s.KeepsWork() }), err
}

// Listing is a session in one line.
type Listing struct {
	ID      string
	Repo    string
	Number  int
	Role    string
	Mode    sandbox.Mode
	State   record.State
	Outcome roles.Outcome
	Created time.Time
	record.Spending
}

// List returns the latest sessions, newest first.
func (s Sessions) List(ctx context.Context, limit int) ([]Listing, error) {
	rows, err := s.db.QueryContext(ctx,
		`SELECT id, repo, number, role, mode, state, outcome, created_at, cost_usd, tokens
		 FROM sessions ORDER BY created_at DESC LIMIT $1`, limit)
	return collect(rows, err, func(row scanner) (Listing, error) {
		var l Listing
		err := row.Scan(&l.ID, &l.Repo, &l.Number, &l.Role, &l.Mode, &l.State, &l.Outcome, timeColumn(&l.Created), &l.CostUSD, &l.Tokens)
		return l, err
	})
}
