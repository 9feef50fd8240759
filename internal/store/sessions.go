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
	"time"

	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// ErrNoSession means that no session has the given id.
var ErrNoSession = errors.New("no such session")

// Begin turns all the triggers that wait in a slot into one queued session, and returns its id. It
// returns "" if none waits, or if the slot is taken: they then follow when it comes free.
//
// If the workers have no place for the new one, it is announced as queued first.
func (s *Store) Begin(ctx context.Context, slot Slot, role roles.Role) (string, error) {
	defer s.ready.ring()
	var id string
	err := s.transact(ctx, func(tx *sql.Tx) error {
		waiting, err := waitingTriggers(ctx, tx, slot)
		if err != nil || len(waiting) == 0 {
			return err
		}
		request := Request{Trigger: merge(waiting), Role: role}
		if id, err = insertSession(ctx, tx, slot, request); err != nil || id == "" {
			return err
		}
		full, err := s.mustWait(ctx, tx)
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

func insertSession(ctx context.Context, tx *sql.Tx, slot Slot, request Request) (string, error) {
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
		Queued, time.Now().UnixMilli(), string(body), cmp.Or(request.Chain, id), request.Installation))
	if err != nil || !free {
		return "", err
	}
	_, err = tx.ExecContext(ctx,
		`UPDATE triggers SET session_id = $1 WHERE repo_id = $2 AND number = $3 AND role = $4 AND session_id IS NULL`,
		id, slot.RepoID, slot.Number, slot.Role)
	return id, err
}

// Cancel stops a session that is queued or running, and reports whether it was. The first reason
// given is the one kept.
func (s *Store) Cancel(ctx context.Context, id, reason string) (bool, error) {
	var stopped bool
	err := s.transact(ctx, func(tx *sql.Tx) error {
		session, err := getSession(ctx, tx, id)
		if stopped = session.State == Queued || session.State == Running; err != nil || !stopped {
			return err
		}
		// A run that is waiting for another try need wait no longer.
		_, err = tx.ExecContext(ctx,
			`UPDATE sessions SET cancel_reason = $1, ready_at = 1 WHERE id = $2 AND cancel_reason = ''`, storable(reason), id)
		if err != nil || session.State == Running {
			return err
		}
		// A queued session need not wait for a worker just to be told that it is over.
		return s.beginPublishing(ctx, tx, id)
	})
	return stopped, err
}

// ErrSlotTaken means that a role has an active session on the same subject.
var ErrSlotTaken = errors.New("the role has an active session there")

// Republish sends a finished session back to publishing, to push the work that it kept.
func (s *Store) Republish(ctx context.Context, id string) error {
	return s.republish(ctx, id, func(out *Outputs) { out.Insisted = true })
}

// Approve is [Store.Republish] for work that waited for somebody's approval.
func (s *Store) Approve(ctx context.Context, id, login string) error {
	return s.republish(ctx, id, func(out *Outputs) { out.ApprovedBy = login })
}

func (s *Store) republish(ctx context.Context, id string, release func(*Outputs)) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		session, err := getSession(ctx, tx, id)
		if err != nil {
			return err
		}
		if session.Expired(Bundle) {
			return fmt.Errorf("the work was %w", ErrExpired)
		}
		if err := requireFreeSlot(ctx, tx, &session); err != nil {
			return err
		}
		release(&session.Outputs)
		session.Outputs.revive()
		outputs, err := json.Marshal(session.Outputs)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE sessions SET outputs = $1 WHERE id = $2`, string(outputs), id); err != nil {
			return err
		}
		return s.beginPublishing(ctx, tx, id)
	})
}

func requireFreeSlot(ctx context.Context, tx *sql.Tx, session *Session) error {
	active, err := activeSessions(ctx, tx, session.Repo.ID, session.Subject.Number)
	for _, other := range active {
		if other.Slot() == session.Slot() {
			return fmt.Errorf("%w: %s is %s; wait for it to finish", ErrSlotTaken, other.ID, other.State)
		}
	}
	return err
}

const selectSessions = `SELECT id, issue, state, outcome, cancel_reason, created_at, finished_at, request, run, outputs FROM sessions `

func scanSession(row scanner) (Session, error) {
	var s Session
	err := row.Scan(&s.ID, &s.Issue, &s.State, &s.Outcome, &s.CancelReason, timeColumn(&s.Created), timeColumn(&s.Finished),
		jsonColumn(&s.Request), jsonColumn(&s.Run), jsonColumn(&s.Outputs))
	return s, err
}

// Session returns the session with the given id.
func (s *Store) Session(ctx context.Context, id string) (Session, error) {
	return getSession(ctx, s.db, id)
}

func getSession(ctx context.Context, db querier, id string) (Session, error) {
	session, err := scanSession(db.QueryRowContext(ctx, selectSessions+`WHERE id = $1`, storable(id)))
	if errors.Is(err, sql.ErrNoRows) {
		return session, fmt.Errorf("%w: %q", ErrNoSession, id)
	}
	return session, err
}

// Active returns the unfinished sessions of an issue or pull request.
func (s *Store) Active(ctx context.Context, repoID int64, number int) ([]Session, error) {
	return activeSessions(ctx, s.db, repoID, number)
}

func activeSessions(ctx context.Context, db querier, repoID int64, number int) ([]Session, error) {
	rows, err := db.QueryContext(ctx, selectSessions+`WHERE repo_id = $1 AND number = $2 AND state <> 'finished'`, repoID, number)
	return collect(rows, err, scanSession)
}

// Listing is a session in one line. Its JSON form is what `paddock sessions list --json` prints.
type Listing struct {
	ID      string        `json:"id"`
	Repo    string        `json:"repo"`
	Number  int           `json:"number"`
	Role    string        `json:"role"`
	Mode    sandbox.Mode  `json:"mode"`
	State   State         `json:"state"`
	Outcome roles.Outcome `json:"outcome"`
	Created time.Time     `json:"created"`
	Spending
}

// List returns the latest sessions, newest first.
func (s *Store) List(ctx context.Context, limit int) ([]Listing, error) {
	rows, err := s.db.QueryContext(ctx,
		`SELECT id, repo, number, role, mode, state, outcome, created_at, cost_usd, tokens
		 FROM sessions ORDER BY created_at DESC LIMIT $1`, limit)
	return collect(rows, err, func(row scanner) (Listing, error) {
		var l Listing
		err := row.Scan(&l.ID, &l.Repo, &l.Number, &l.Role, &l.Mode, &l.State, &l.Outcome, timeColumn(&l.Created), &l.CostUSD, &l.Tokens)
		return l, err
	})
}
