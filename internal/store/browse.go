package store

import (
	"context"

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
	rows, err := s.db.QueryContext(ctx,
		selectSessions+`WHERE repo_id IN (`+idList(f.Repos)+`)`+where.text+` ORDER BY created_at DESC, id DESC LIMIT $1`, where.args...)
	return collect(rows, err, scanSession)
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
