package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// ErrNoSession means that no session has the given id.
var ErrNoSession = errors.New("no such session")

// Begin turns all the triggers that wait in a slot into one queued session, and returns its id. It
// returns "" if none waits, or if the slot is taken: they then follow when it comes free.
//
// If the workers have no room for the new one, it is announced as queued first.
func (s Sessions) Begin(ctx context.Context, slot record.Slot, role roles.Role) (string, error) {
	defer s.ready.notify()
	var id string
	err := s.transact(ctx, func(tx *sql.Tx) error {
		waiting, err := waitingTriggers(ctx, tx, slot)
		if err != nil || len(waiting) == 0 {
			return err
		}
		request := record.Request{Trigger: record.Merge(waiting), Role: role}
		if id, err = s.insertSession(ctx, tx, slot, request); err != nil || id == "" {
			return err
		}
		full, err := s.mustWait(ctx, tx, role.Sandbox.Mode)
		if err != nil {
			return err
		}
		if full {
			return s.enqueue(ctx, tx, announceJob{id})
		}
		return makeReady(ctx, tx, id)
	})
	return id, err
}

func (s *core) insertSession(ctx context.Context, tx *sql.Tx, slot record.Slot, request record.Request) (string, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	id := strings.ToLower(rand.Text()[:12])
	free, err := changed(tx.ExecContext(ctx,
		`INSERT INTO sessions (id, repo_id, repo, number, role, mode, state, created_at, request, chain, installation, issue)
		 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11,
		         coalesce((SELECT min(issue) FROM sessions WHERE repo_id = $2 AND opened = $4), $4))
		 ON CONFLICT (repo_id, number, role) WHERE state <> 'finished' DO NOTHING`,
		id, slot.RepoID, request.Repo.FullName(), slot.Number, slot.Role, request.Role.Sandbox.Mode,
		record.Queued, s.now().UnixMilli(), string(body), cmp.Or(request.Chain, id), request.Installation))
	if err != nil || !free {
		return "", err
	}
	_, err = tx.ExecContext(ctx,
		`UPDATE triggers SET session_id = $1 WHERE repo_id = $2 AND number = $3 AND role = $4 AND session_id IS NULL`,
		id, slot.RepoID, slot.Number, slot.Role)
	return id, err
}

const selectSessions = `SELECT id, issue, state, outcome, cancel_reason, created_at, finished_at, request, run, outputs FROM sessions `

func scanSession(row scanner) (record.Session, error) {
	var s record.Session
	err := row.Scan(&s.ID, &s.Issue, &s.State, &s.Outcome, &s.CancelReason, timeColumn(&s.Created), timeColumn(&s.Finished),
		jsonColumn(&s.Request), jsonColumn(&s.Run), jsonColumn(&s.Outputs))
	return s, err
}

// querySessions returns the sessions that the clauses after FROM choose.
func querySessions(ctx context.Context, db querier, clauses string, args ...any) ([]record.Session, error) {
	rows, err := db.QueryContext(ctx, selectSessions+clauses, args...)
	return collect(rows, err, scanSession)
}

// Get returns the session with the given id.
func (s Sessions) Get(ctx context.Context, id string) (record.Session, error) {
	return getSession(ctx, s.db, id)
}

func getSession(ctx context.Context, db querier, id string) (record.Session, error) {
	session, err := scanSession(db.QueryRowContext(ctx, selectSessions+`WHERE id = $1`, storable(id)))
	if errors.Is(err, sql.ErrNoRows) {
		return session, fmt.Errorf("%w: %q", ErrNoSession, id)
	}
	return session, err
}

// Active returns the unfinished sessions of an issue or pull request.
func (s Sessions) Active(ctx context.Context, repoID int64, number int) ([]record.Session, error) {
	return activeSessions(ctx, s.db, repoID, number)
}

func activeSessions(ctx context.Context, db querier, repoID int64, number int) ([]record.Session, error) {
	return querySessions(ctx, db, `WHERE repo_id = $1 AND number = $2 AND state <> 'finished'`, repoID, number)
}
