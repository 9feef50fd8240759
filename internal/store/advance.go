package store

import (
	"context"
	"database/sql"
	"time"
)

// advance saves and releases the session, and enqueues whatever comes next.
func (h *Hold) advance(ctx context.Context, tx *sql.Tx) error {
	if err := h.save(ctx, tx); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE sessions SET held_until = 0, worker = '' WHERE id = $1`, h.ID); err != nil {
		return err
	}
	switch h.State {
	case Queued:
		return makeReady(ctx, tx, h.ID)
	case Running:
		return h.store.beginPublishing(ctx, tx, h.ID)
	default:
		_, err := tx.ExecContext(ctx, `UPDATE sessions SET state = $1, finished_at = $2 WHERE id = $3`,
			Finished, time.Now().UnixMilli(), h.ID)
		if err != nil {
			return err
		}
		if err := h.discardReadMail(ctx, tx); err != nil {
			return err
		}
		for _, next := range h.HandOffs {
			if err := h.store.followUp(ctx, tx, next); err != nil {
				return err
			}
		}
		waiting, err := waitingTriggers(ctx, tx, h.Slot())
		if err != nil || len(waiting) == 0 {
			return err
		}
		return h.store.enqueue(ctx, tx, followUpJob{h.Slot()})
	}
}

func (s *Store) beginPublishing(ctx context.Context, tx *sql.Tx, id string) error {
	if _, err := tx.ExecContext(ctx, `UPDATE sessions SET state = $1, ready_at = 0 WHERE id = $2`, Publishing, id); err != nil {
		return err
	}
	return s.enqueue(ctx, tx, publishJob{id})
}

// makeReady lets workers take a queued session.
func makeReady(ctx context.Context, tx *sql.Tx, id string) error {
	_, err := tx.ExecContext(ctx, `UPDATE sessions SET ready_at = 1 WHERE id = $1 AND state = $2`, id, Queued)
	return err
}
