package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/paddock-app/paddock/internal/record"
)

// ErrSlotTaken means that a role has an active session on the same subject.
var ErrSlotTaken = errors.New("the role has an active session there")

// Cancel is [record.Cancel] on the stored session.
func (s Sessions) Cancel(ctx context.Context, id, reason string) (cancelled bool, err error) {
	return s.cancel(ctx, id, reason, false)
}

// Stop is Cancel at a person's wish. It also withdraws the messages that the agent has yet to hear, which
// would otherwise set it to work again, and shelves a session that waits for an approval or an answer.
func (s Sessions) Stop(ctx context.Context, id, reason string) (cancelled bool, err error) {
	if cancelled, err = s.cancel(ctx, id, reason, true); cancelled || err != nil {
		return cancelled, err
	}
	session, err := s.Get(ctx, id)
	if err != nil || !session.AwaitsApproval() && !session.Asks() {
		return false, err
	}
	return s.Shelve(ctx, id, reason)
}

func (s Sessions) cancel(ctx context.Context, id, reason string, withMessages bool) (cancelled bool, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		session, err := lockSession(ctx, tx, id)
		if err != nil {
			return err
		}
		before := session
		if cancelled = record.Cancel(&session, storable(reason)); session.CancelReason == before.CancelReason {
			return nil
		}
		if withMessages {
			if err := withdrawMessages(ctx, tx, &session); err != nil {
				return err
			}
		}
		// A run that is waiting for another try need wait no longer.
		_, err = tx.ExecContext(ctx,
			`UPDATE sessions SET cancel_reason = $1, ready_at = CASE ready_at WHEN $2 THEN ready_at ELSE $3 END WHERE id = $4`,
			session.CancelReason, notForWorkers, readyNow, id)
		if err != nil || session.State == before.State {
			return err
		}
		return s.enter(ctx, tx, &session)
	})
	return cancelled && err == nil, err
}

// Shelve is [record.Shelve] on the stored session.
func (s Sessions) Shelve(ctx context.Context, id, reason string) (shelved bool, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		session, err := lockSession(ctx, tx, id)
		if shelved = err == nil && record.Shelve(&session, storable(reason)); shelved {
			_, err = tx.ExecContext(ctx, `UPDATE sessions SET cancel_reason = $1 WHERE id = $2`, session.CancelReason, id)
		}
		return err
	})
	return shelved && err == nil, err
}

// Reopen lets request send a finished session back to an earlier state, as [record.Approve] does. Any
// other change is dropped. The error is request's, or [ErrSlotTaken].
func (s Sessions) Reopen(ctx context.Context, id string, request func(*record.Session) error) error {
	defer s.ready.notify()
	return s.transact(ctx, func(tx *sql.Tx) error {
		session, err := lockSession(ctx, tx, id)
		if err != nil {
			return err
		}
		wasFinished := session.State == record.Finished
		if err := request(&session); err != nil || !wasFinished || session.State == record.Finished {
			return err
		}
		if err := requireFreeSlot(ctx, tx, &session); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE sessions SET cancel_reason = $1 WHERE id = $2`, storable(session.CancelReason), id); err != nil {
			return err
		}
		if err := saveProgress(ctx, tx, &session); err != nil {
			return err
		}
		return s.enter(ctx, tx, &session)
	})
}

// HasWorkspace records that this worker keeps a session's workspace, so that the session comes
// back here if it is reopened to be bundled.
func (s Sessions) HasWorkspace(ctx context.Context, id string) error {
	_, err := s.db.ExecContext(ctx, `UPDATE sessions SET workspace_worker = $1 WHERE id = $2 AND workspace_worker <> $1`, s.self.id, id)
	return err
}

func requireFreeSlot(ctx context.Context, tx *sql.Tx, session *record.Session) error {
	active, err := activeSessions(ctx, tx, session.Repo.ID, session.Subject.Number)
	for _, other := range active {
		if other.Slot() == session.Slot() {
			return fmt.Errorf("%w: %s is %s; wait for it to finish", ErrSlotTaken, other.ID, other.State)
		}
	}
	return err
}

// lockSession writes the row before it reads it, so that no lease's write comes between that and the commit.
func lockSession(ctx context.Context, tx *sql.Tx, id string) (record.Session, error) {
	if _, err := tx.ExecContext(ctx, `UPDATE sessions SET attempt = attempt WHERE id = $1`, storable(id)); err != nil {
		return record.Session{}, err
	}
	return getSession(ctx, tx, id)
}

// saveProgress stores what the steps write, and the columns that are copied out of it to be searched and summed.
func saveProgress(ctx context.Context, tx *sql.Tx, s *record.Session) error {
	run, err := json.Marshal(s.Run)
	if err != nil {
		return err
	}
	outputs, err := json.Marshal(s.Outputs)
	if err != nil {
		return err
	}
	used, keepsWork := s.Run.Spent.Plus(s.Run.Charged), 0
	if s.KeepsWork() {
		keepsWork = 1
	}
	if err := chargeToday(ctx, tx, s.ID, used); err != nil {
		return err
	}
	if err := saveBill(ctx, tx, s); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx,
		`UPDATE sessions SET outcome = $1, run = $2, outputs = $3, opened = $4, started_at = $5, cost_usd = $6, tokens = $7, keeps_work = $8
		 WHERE id = $9`,
		s.Outcome, string(run), string(outputs), s.OpenedPull(), max(0, s.Run.Started.UnixMilli()), used.CostUSD, used.Tokens, keepsWork, s.ID)
	return err
}

func saveRequest(ctx context.Context, tx *sql.Tx, id string, request record.Request) error {
	body, err := json.Marshal(request)
	if err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE sessions SET request = $1, mode = $2, repo = $3, installation = $4 WHERE id = $5`,
			string(body), request.Role.Sandbox.Mode, request.Repo.FullName(), request.Installation, id)
	}
	return err
}
