package store

import (
	"context"
	"database/sql"
	"encoding/json"
)

// Reclaim sends a session that finished without its work back to this worker, which has that work on
// its disk, to be stored and published. If a reason is given, or the slot has had a later session, the
// work is only kept, as after a cancel. The error is [ErrSlotTaken] while such a session is active.
func (s *Store) Reclaim(ctx context.Context, id, unwanted string) error {
	defer s.ready.ring()
	return s.transact(ctx, func(tx *sql.Tx) error {
		session, err := getSession(ctx, tx, id)
		if err != nil || !session.Reclaimable() {
			return err
		}
		if err := requireFreeSlot(ctx, tx, &session); err != nil {
			return err
		}
		later, err := successor(ctx, tx, &session)
		if err != nil {
			return err
		}
		if later != "" {
			unwanted = "a later session, " + later + ", has taken its place"
		}
		work := &session.Run.Work
		work.Pending, work.Stranded, work.Elsewhere = true, "", false
		session.Outputs.revive()
		run, err := json.Marshal(session.Run)
		if err != nil {
			return err
		}
		outputs, err := json.Marshal(session.Outputs)
		if err != nil {
			return err
		}
		// It looks like a session that was interrupted here, and so goes first.
		_, err = tx.ExecContext(ctx,
			`UPDATE sessions SET state = $1, outcome = '', run = $2, outputs = $3, worker = $4, ready_at = 1, held_until = 1,
			        cancel_reason = CASE cancel_reason WHEN '' THEN $5 ELSE cancel_reason END
			 WHERE id = $6`,
			Running, string(run), string(outputs), s.holder.id, storable(unwanted), id)
		return err
	})
}

// Reclaimable reports whether the session finished without its work because the worker that has it was away.
func (s *Session) Reclaimable() bool {
	return s.State == Finished && s.Run.Work.Elsewhere && !s.Expired(Bundle)
}
