package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// watchEvery is how soon a running session notices that it was cancelled.
const watchEvery = 250 * time.Millisecond

// holder is a worker as its holds know it.
type holder struct {
	id    string
	lease time.Duration
}

// ErrHoldLost means that a session is no longer this worker's to write.
var ErrHoldLost = errors.New("this worker no longer holds the session")

// Hold is one worker's exclusive right to a session, kept alive by a heartbeat. Every write is
// fenced by the attempt number, so a worker that stalled and was replaced can change nothing. The
// context that comes with a Hold ends when it cannot be renewed.
type Hold struct {
	// Session is the holder's copy. Its Outcome, Run and Outputs are the holder's to change.
	Session
	// HandOffs are left waiting, each with its job, in the transaction that finishes the session.
	HandOffs []Waiting

	store     *Store
	attempt   int64
	cancelled chan string
	reserved  Spending
	// ended is closed when the holder's context ends, and nil before it has one.
	ended <-chan struct{}
}

// Cancelled delivers the reason, once, if the session is or becomes cancelled.
func (h *Hold) Cancelled() <-chan string { return h.cancelled }

// Save stores the holder's changes.
func (h *Hold) Save(ctx context.Context) error {
	return h.insist(ctx, func(ctx context.Context, tx *sql.Tx) error { return h.save(ctx, tx) })
}

// insist makes a fenced write that is safe to repeat, and repeats it for as long as the hold lasts.
// A database that restarts, or a disk that is full for a moment, then costs a session nothing.
func (h *Hold) insist(ctx context.Context, write func(context.Context, *sql.Tx) error) error {
	for {
		try, stop := context.WithTimeout(ctx, h.store.holder.lease)
		err := h.store.atomically(try, func(tx *sql.Tx) error { return write(try, tx) })
		stop()
		if err == nil || errors.Is(err, ErrHoldLost) || h.ended == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-h.ended:
			return err
		case <-time.After(watchEvery):
		}
	}
}

func (h *Hold) save(ctx context.Context, tx *sql.Tx) error {
	run, err := json.Marshal(h.Run)
	if err != nil {
		return err
	}
	outputs, err := json.Marshal(h.Outputs)
	if err != nil {
		return err
	}
	opened := int(h.Outputs.Pull.ID)
	if opened == h.Run.Place.Pull {
		opened = 0
	}
	reserved := h.reserved
	if h.Run.Outcome != "" {
		reserved = Spending{}
	}
	return fenced(tx.ExecContext(ctx,
		`UPDATE sessions SET outcome = $1, run = $2, outputs = $3, opened = $4, started_at = $5, cost_usd = $6, tokens = $7,
		        reserved_usd = $8, reserved_tokens = $9
		 WHERE id = $10 AND attempt = $11`,
		h.Outcome, string(run), string(outputs), opened, max(0, h.Run.Started.UnixMilli()), h.Run.Spent.CostUSD, h.Run.Spent.Tokens,
		reserved.CostUSD, reserved.Tokens, h.ID, h.attempt))
}

// fence keeps the session from being taken over until tx ends, or says that it has been.
func (h *Hold) fence(ctx context.Context, tx *sql.Tx) error {
	return fenced(tx.ExecContext(ctx, `UPDATE sessions SET attempt = attempt WHERE id = $1 AND attempt = $2`, h.ID, h.attempt))
}

// fenced checks the result of a statement that names the hold's attempt.
func fenced(result sql.Result, err error) error {
	held, err := changed(result, err)
	if err == nil && !held {
		return ErrHoldLost
	}
	return err
}

// withHold calls do with the session held in the given state, then moves the session on. It does
// nothing if the session is past that state, which makes a repeated job harmless.
func (s *Store) withHold(ctx context.Context, id string, state State, do func(context.Context, *Hold) error) error {
	hold, err := s.claim(ctx, id, state)
	if err != nil || hold == nil {
		return err
	}
	return hold.use(ctx, do)
}

// use calls do while the heartbeat goes, and then moves the session on or leaves it for another try.
func (h *Hold) use(ctx context.Context, do func(context.Context, *Hold) error) error {
	ctx = h.logger(ctx).WithContext(ctx)
	held, lose := context.WithCancelCause(ctx)
	h.ended = held.Done()
	var heartbeat sync.WaitGroup
	// It goes on through a shutdown, for as long as do takes to wind up.
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	heartbeat.Go(func() { lose(h.keepAlive(beating)) })
	err := h.contain(held, do)
	if cause := context.Cause(held); err != nil && errors.Is(cause, ErrHoldLost) {
		err = cause
	}
	stopBeating()
	heartbeat.Wait()

	interrupted := ctx.Err() != nil
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), h.store.holder.lease)
	defer stop()
	if err == nil {
		err = h.store.transact(ctx, func(tx *sql.Tx) error { return h.advance(ctx, tx) })
	}
	if err != nil {
		return fmt.Errorf("session %s: %w", h.ID, errors.Join(err, h.release(ctx, err, interrupted)))
	}
	return nil
}

func (h *Hold) logger(ctx context.Context) zerolog.Logger {
	return zerolog.Ctx(ctx).With().Str("delivery", h.Delivery).Str("session", h.ID).Str("repo", h.Repo.FullName()).Logger()
}

// contain keeps one session's panic from ending the others.
func (h *Hold) contain(ctx context.Context, do func(context.Context, *Hold) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do(ctx, h)
}

// release gives up the session after a failure, and sets the time of a run's next try.
func (h *Hold) release(ctx context.Context, failure error, interrupted bool) error {
	var heldUntil int64
	wait, isPostponed := postponement(failure)
	if interrupted {
		wait, heldUntil = 0, 1
	} else if !isPostponed {
		wait = backoff(int(h.attempt))
	}
	// Only this worker has the files of an agent that has ended.
	worker := ""
	if h.Run.Outcome != "" && h.Run.Work.Pending {
		worker = h.store.holder.id
	}
	return fenced(h.store.db.ExecContext(ctx,
		`UPDATE sessions SET held_until = $1, worker = $2, ready_at = CASE ready_at WHEN 0 THEN ready_at ELSE $3 END
		 WHERE id = $4 AND attempt = $5`,
		heldUntil, worker, h.store.now().Add(wait).UnixMilli(), h.ID, h.attempt))
}

// heldError postpones a job whose session somebody else holds.
type heldError struct{}

func (heldError) Error() string      { return "another job holds the session" }
func (heldError) RetryAt() time.Time { return time.Now().Add(time.Second) }

func (s *Store) claim(ctx context.Context, id string, state State) (*Hold, error) {
	var hold *Hold
	err := s.transact(ctx, func(tx *sql.Tx) error {
		var was State
		err := tx.QueryRowContext(ctx, `SELECT state FROM sessions WHERE id = $1`, id).Scan(&was)
		// A session that is gone has been deleted since it finished.
		if starting := was == Queued && state == Running; err != nil || !starting && was != state {
			return ignoreNoRows(err)
		}
		// Asked again here, so that nothing starts once Pause has returned.
		if paused, err := pausedSince(ctx, tx); err != nil || state == Running && !paused.IsZero() {
			return err
		}
		hold = &Hold{store: s, cancelled: make(chan string, 1)}
		now := s.now()
		err = tx.QueryRowContext(ctx,
			`UPDATE sessions SET state = $1, attempt = attempt + 1, held_until = $2, worker = $3,
			        taken_at = CASE $1 WHEN 'running' THEN $4 ELSE taken_at END
			 WHERE id = $5 AND held_until < $6 RETURNING attempt`,
			state, now.Add(s.holder.lease).UnixMilli(), s.holder.id, now.UnixMicro(), id, now.UnixMilli()).Scan(&hold.attempt)
		if errors.Is(err, sql.ErrNoRows) {
			return heldError{}
		}
		if err == nil {
			// Only now: until it was fenced off, a holder whose lease had ended could still save.
			hold.Session, err = getSession(ctx, tx, id)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return hold, nil
}

// keepAlive renews the hold and watches for a cancel, until ctx ends or the hold is in doubt.
func (h *Hold) keepAlive(ctx context.Context) error {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	lease := h.store.holder.lease
	renewed, told := time.Now(), false
	for {
		// Giving up a renewal early leaves time to end the sandbox before anyone else may start one.
		beat, stop := context.WithDeadline(ctx, renewed.Add(lease-lease/6))
		var reason string
		err := h.store.db.QueryRowContext(beat,
			`SELECT cancel_reason FROM sessions WHERE id = $1 AND attempt = $2`, h.ID, h.attempt).Scan(&reason)
		if now := time.Now(); err == nil && now.Sub(renewed) >= lease/6 {
			if err = h.holdUntil(beat, h.store.now().Add(lease).UnixMilli()); err == nil {
				renewed = now
			}
		}
		overdue := beat.Err() != nil
		stop()
		if errors.Is(err, sql.ErrNoRows) || err != nil && overdue {
			return ErrHoldLost
		}
		if reason != "" && !told {
			h.cancelled <- reason
			told = true
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

func (h *Hold) holdUntil(ctx context.Context, unixMilli int64) error {
	return fenced(h.store.db.ExecContext(ctx,
		`UPDATE sessions SET held_until = $1 WHERE id = $2 AND attempt = $3`, unixMilli, h.ID, h.attempt))
}
