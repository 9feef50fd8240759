package store

import (
	"context"
	"database/sql"

	"github.com/paddock-app/paddock/internal/record"
)

// advance saves the session, ends the lease, and enqueues whatever comes next.
func (l *Lease) advance(ctx context.Context, tx *sql.Tx) error {
	if err := l.save(ctx, tx); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE sessions SET held_until = $1, worker = '' WHERE id = $2`, released, l.id); err != nil {
		return err
	}
	if l.claimed == record.Queued {
		return makeReady(ctx, tx, l.id)
	}
	if err := l.store.enter(ctx, tx, l.Session); err != nil || l.Session.State != record.Finished {
		return err
	}
	if err := l.discardReadMail(ctx, tx); err != nil {
		return err
	}
	if err := supersede(ctx, tx, l.Session); err != nil {
		return err
	}
	for _, event := range l.Events {
		job, err := newDispatchJob(event)
		if err == nil {
			err = l.store.enqueue(ctx, tx, job)
		}
		if err != nil {
			return err
		}
	}
	for _, next := range l.HandOffs {
		if err := l.store.followUp(ctx, tx, next); err != nil {
			return err
		}
	}
	waiting, err := waitingTriggers(ctx, tx, l.Session.Slot())
	if err != nil || len(waiting) == 0 {
		return err
	}
	return l.store.enqueue(ctx, tx, followUpJob{l.Session.Slot()})
}

// supersede is [record.Supersede] on the session from whose work a finished one went on.
func supersede(ctx context.Context, tx *sql.Tx, later *record.Session) error {
	if later.Run.Work.From == "" {
		return nil
	}
	earlier, err := lockSession(ctx, tx, later.Run.Work.From)
	if err != nil || !record.Supersede(&earlier, later) {
		return err
	}
	return saveProgress(ctx, tx, &earlier)
}

// enter stores a session's new state, and hands the session to whoever acts in that state.
func (s *core) enter(ctx context.Context, tx *sql.Tx, session *record.Session) error {
	var err error
	switch session.State {
	case record.Publishing:
		if _, err = tx.ExecContext(ctx, `UPDATE sessions SET state = $1, ready_at = $2 WHERE id = $3`, session.State, notForWorkers, session.ID); err == nil {
			err = s.enqueue(ctx, tx, publishJob{session.ID})
		}
	case record.Finished:
		_, err = tx.ExecContext(ctx, `UPDATE sessions SET state = $1, finished_at = $2 WHERE id = $3`, session.State, s.now().UnixMilli(), session.ID)
	default: // It goes back to the worker that has its workspace, and goes first there.
		_, err = tx.ExecContext(ctx, `UPDATE sessions SET state = $1, ready_at = $2, held_until = $3, worker = workspace_worker WHERE id = $4`,
			session.State, readyNow, interrupted, session.ID)
	}
	return err
}

// makeReady lets workers take a queued session.
func makeReady(ctx context.Context, tx *sql.Tx, id string) error {
	_, err := tx.ExecContext(ctx, `UPDATE sessions SET ready_at = $1 WHERE id = $2 AND state = $3`, readyNow, id, record.Queued)
	return err
}

// release ends the lease after a failure, and sets the time of a worker's next try.
func (l *Lease) release(failure error, stopping bool) error {
	heldUntil := released
	wait, postponed := postponement(failure)
	if stopping {
		wait, heldUntil = 0, interrupted
	} else if !postponed {
		wait = l.store.self.backoff(int(l.attempt))
	}
	// Only this worker has the files of an agent that has ended.
	run := l.Session.Run
	worker := ""
	if run.Work.State == record.InWorkspace && (run.Outcome != "" || l.Session.CancelReason != "") {
		worker = l.store.self.id
	}
	return l.write(l.store.atomically, func(ctx context.Context, tx *sql.Tx) error {
		return fenced(tx.ExecContext(ctx,
			`UPDATE sessions SET held_until = $1, worker = $2, ready_at = CASE ready_at WHEN $3 THEN ready_at ELSE $4 END
			 WHERE id = $5 AND attempt = $6`,
			heldUntil, worker, notForWorkers, l.store.now().Add(wait).UnixMilli(), l.id, l.attempt))
	})
}
