package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

// Add leaves a trigger waiting in its slot, until [Sessions.Begin] takes it. A delivery adds to a
// slot at most once, and a re-run that is waiting or active already is not asked for again.
func (s Triggers) Add(ctx context.Context, waiting record.Waiting) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return insertTrigger(ctx, tx, waiting) })
}

func insertTrigger(ctx context.Context, tx *sql.Tx, w record.Waiting) error {
	if repeated, err := repeatsRerun(ctx, tx, w); err != nil || repeated != "" {
		return err
	}
	body, err := json.Marshal(w.Trigger)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx,
		`INSERT INTO triggers (delivery, repo_id, number, role, created_at, body)
		 VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		w.Delivery, w.Repo.ID, w.Subject.Number, w.Role, time.Now().UnixMilli(), string(body))
	return err
}

// repeatsRerun returns the delivery that has asked for the same re-run already, or "".
func repeatsRerun(ctx context.Context, tx *sql.Tx, w record.Waiting) (string, error) {
	if w.RerunOf == "" {
		return "", nil
	}
	earlier, err := waitingTriggers(ctx, tx, w.Slot())
	if err != nil {
		return "", err
	}
	active, err := activeSessions(ctx, tx, w.Repo.ID, w.Subject.Number)
	for _, session := range active {
		if session.CancelReason == "" && session.Outcome == "" {
			earlier = append(earlier, session.Trigger)
		}
	}
	if i := slices.IndexFunc(earlier, w.Repeats); i >= 0 {
		return earlier[i].Delivery, err
	}
	return "", err
}

// Waiting returns the triggers that wait on an issue or pull request, oldest first.
func (s Triggers) Waiting(ctx context.Context, repoID int64, number int) ([]record.Waiting, error) {
	return waitingOn(ctx, s.db, repoID, number)
}

func waitingOn(ctx context.Context, db querier, repoID int64, number int) ([]record.Waiting, error) {
	rows, err := db.QueryContext(ctx,
		`SELECT role, body FROM triggers WHERE repo_id = $1 AND number = $2 AND session_id IS NULL
		 ORDER BY created_at, delivery`, repoID, number)
	return collect(rows, err, scanWaiting)
}

func scanWaiting(row scanner) (waiting record.Waiting, err error) {
	err = row.Scan(&waiting.Role, jsonColumn(&waiting.Trigger))
	return waiting, err
}

// WaitingIn returns the triggers that wait in a slot, oldest first.
func (s Triggers) WaitingIn(ctx context.Context, slot record.Slot) ([]record.Trigger, error) {
	return waitingTriggers(ctx, s.db, slot)
}

func waitingTriggers(ctx context.Context, db querier, slot record.Slot) ([]record.Trigger, error) {
	all, err := waitingOn(ctx, db, slot.RepoID, slot.Number)
	var triggers []record.Trigger
	for _, waiting := range all {
		if waiting.Role == slot.Role {
			triggers = append(triggers, waiting.Trigger)
		}
	}
	return triggers, err
}

// Withdraw drops a trigger, unless a session has taken it.
func (s Triggers) Withdraw(ctx context.Context, waiting record.Waiting) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return withdraw(ctx, tx, waiting.Slot(), waiting.Delivery) })
}

func withdraw(ctx context.Context, tx *sql.Tx, slot record.Slot, delivery string) error {
	_, err := tx.ExecContext(ctx,
		`DELETE FROM triggers WHERE delivery = $1 AND repo_id = $2 AND number = $3 AND role = $4 AND session_id IS NULL`,
		delivery, slot.RepoID, slot.Number, slot.Role)
	return err
}

// withdrawMessages drops the waiting triggers that a session's agent would be told of.
func withdrawMessages(ctx context.Context, tx *sql.Tx, session *record.Session) error {
	slot := session.Slot()
	waiting, err := waitingTriggers(ctx, tx, slot)
	for _, trigger := range waiting {
		if err == nil && session.Takes(trigger) {
			err = withdraw(ctx, tx, slot, trigger.Delivery)
		}
	}
	return err
}

// FollowUp leaves a trigger waiting and enqueues the job that starts it. It is for callers that
// cannot load roles themselves.
func (s Triggers) FollowUp(ctx context.Context, waiting record.Waiting) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return s.followUp(ctx, tx, waiting) })
}

// Request is [Triggers.FollowUp] for somebody who waits to see what comes of it. It returns the delivery
// to give [Triggers.Fate], which is an earlier one if that asked for the same.
func (s Triggers) Request(ctx context.Context, waiting record.Waiting) (delivery string, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) (err error) {
		if delivery, err = repeatsRerun(ctx, tx, waiting); err != nil || delivery != "" {
			return err
		}
		delivery = waiting.Delivery
		return s.followUp(ctx, tx, waiting)
	})
	return delivery, err
}

// Fate is what has come of a trigger. It is zero for one that was withdrawn.
type Fate struct {
	Waiting bool
	// Session is the id of the one that has taken it.
	Session string
}

// Fate returns what has come of a delivery's trigger in a slot.
func (s Triggers) Fate(ctx context.Context, slot record.Slot, delivery string) (fate Fate, err error) {
	err = s.db.QueryRowContext(ctx,
		`SELECT session_id IS NULL, coalesce(session_id, '') FROM triggers WHERE delivery = $1 AND repo_id = $2 AND number = $3 AND role = $4`,
		delivery, slot.RepoID, slot.Number, slot.Role).Scan(&fate.Waiting, &fate.Session)
	return fate, ignoreNoRows(err)
}

func (s *core) followUp(ctx context.Context, tx *sql.Tx, waiting record.Waiting) error {
	if err := insertTrigger(ctx, tx, waiting); err != nil {
		return err
	}
	return s.enqueue(ctx, tx, followUpJob{waiting.Slot()})
}
