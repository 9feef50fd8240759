package store

import (
	"context"
	"database/sql"
)

// NameState says what one of its names means for a repository.
type NameState string

// The states.
const (
	// NameAccepted is a name whose rules bind the repository.
	NameAccepted NameState = "accepted"
	// NamePending is a new name that waits for the operator.
	NamePending NameState = "pending"
	// NameFormer is one that the repository has left behind.
	NameFormer NameState = "former"
)

// RepoName is a name under which a repository has been seen.
type RepoName struct {
	RepoID int64
	// Name is "owner/name", in lower case.
	Name  string
	State NameState
	// Listed says that the operator's file spelt the name out when the repository was first seen to have it.
	Listed bool
}

func (n RepoName) listed() int {
	if n.Listed {
		return 1
	}
	return 0
}

// Names returns every name of a repository, and those of other repositories that equal name.
func (s Repos) Names(ctx context.Context, repoID int64, name string) ([]RepoName, error) {
	rows, err := s.db.QueryContext(ctx,
		`SELECT repo_id, name, state, listed = 1 FROM repo_names WHERE repo_id = $1 OR name = $2 ORDER BY name, repo_id`, repoID, name)
	return collect(rows, err, func(row scanner) (n RepoName, err error) {
		err = row.Scan(&n.RepoID, &n.Name, &n.State, &n.Listed)
		return n, err
	})
}

// AddName stores a name that is new for its repository, or a former one that is pending again.
func (s Repos) AddName(ctx context.Context, n RepoName) error {
	_, err := s.db.ExecContext(ctx,
		`INSERT INTO repo_names (repo_id, name, state, listed) VALUES ($1, $2, $3, $4)
		 ON CONFLICT (repo_id, name) DO UPDATE SET state = excluded.state, listed = excluded.listed
		 WHERE repo_names.state = 'former' AND excluded.state = 'pending'`,
		n.RepoID, n.Name, n.State, n.listed())
	return err
}

// AcceptName makes n the repository's accepted name, and all its others former ones.
func (s Repos) AcceptName(ctx context.Context, n RepoName) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE repo_names SET state = 'former' WHERE repo_id = $1`, n.RepoID); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx,
			`INSERT INTO repo_names (repo_id, name, state, listed) VALUES ($1, $2, 'accepted', $3)
			 ON CONFLICT (repo_id, name) DO UPDATE SET state = excluded.state, listed = excluded.listed`,
			n.RepoID, n.Name, n.listed())
		return err
	})
}
