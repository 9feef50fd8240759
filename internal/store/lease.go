package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

const (
	// watchEvery is how soon a running session notices that it was cancelled.
	watchEvery = 250 * time.Millisecond
	// gracePeriod is how long a process that is stopping goes on storing what no other could.
	gracePeriod = 15 * time.Second
)

// The column held_until is the end of a session's lease, or one of these.
const (
	released = 0
	// interrupted puts the session first in line.
	interrupted = 1
)

// The column ready_at is the time from which a worker may take a session, or one of these.
const (
	notForWorkers = 0
	readyNow      = 1
)

// ErrLeaseLost means that a session is no longer this worker's to write.
var ErrLeaseLost = errors.New("this worker no longer holds the session")

// Lease is one worker's exclusive right to a session, kept alive by a heartbeat. Every write is fenced
// by the attempt number, so a worker that stalled and was replaced can change nothing.
//
// The context that comes with a Lease ends once another worker has the session. While the store is
// away it goes on, and so does the agent: see [Lease.Current].
type Lease struct {
	// Session is the worker's copy.
	Session *record.Session
	// HandOffs are left waiting, each with its job, in the transaction that finishes the session.
	HandOffs []record.Waiting
	// Events are dispatched by jobs from the same transaction.
	Events []webhook.Event

	store    *core
	id       string
	repoID   int64
	attempt  int64
	claimed  record.State
	reserved record.Spending
	// renewed is when the last heartbeat that succeeded was sent.
	renewed atomic.Pointer[time.Time]
	// cancelled ends when somebody cancels the session, and grace when the lease can store no more.
	cancelled, grace context.Context
}

// Current reports whether no other worker can have taken the session. If it is false the store is
// away, and nothing should be sent to GitHub in the session's name.
func (l *Lease) Current() bool {
	term := l.store.self.lease
	return time.Since(*l.renewed.Load()) < term-term/6
}

// Cancellable returns a context that also ends when the session is cancelled, with the reason as its cause.
func (l *Lease) Cancellable(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	unwatch := context.AfterFunc(l.cancelled, func() { cancel(context.Cause(l.cancelled)) })
	return ctx, func() {
		unwatch()
		cancel(nil)
	}
}

// Grace returns a context for what must be stored even at a shutdown, which it outlasts by some seconds.
func (l *Lease) Grace() context.Context { return l.grace }

// promptStart is how long the role that a session was begun with counts as current.
const promptStart = 2 * time.Second

// Waited reports whether the session did anything but start as soon as it was begun.
func (l *Lease) Waited() bool {
	return l.attempt > 1 || l.store.now().Sub(l.Session.Created) > promptStart
}

// Inherited reports whether the session is older than this worker.
func (l *Lease) Inherited() bool { return l.Session.Created.Before(l.store.self.since) }

// Save stores the session and brings its CancelReason up to date. It waits for as long as the store is away.
func (l *Lease) Save() error { return l.write(l.store.atomically, l.save) }

// SaveRole is Save for the session's role.
func (l *Lease) SaveRole() error {
	return l.write(l.store.atomically, func(ctx context.Context, tx *sql.Tx) error {
		// The row is locked before it is read, so that a rename of the repository is not lost.
		if err := l.fence(ctx, tx); err != nil {
			return err
		}
		stored, err := getSession(ctx, tx, l.id)
		if err != nil {
			return err
		}
		return saveRequest(ctx, tx, l.id, record.Request{Trigger: stored.Trigger, Role: l.Session.Role})
	})
}

// write makes a fenced write that is safe to repeat, and repeats it for as long as the store is away. It
// gives up if the lease can store no more, or if the store takes heartbeats for a whole lease and not this.
func (l *Lease) write(transact func(context.Context, func(*sql.Tx) error) error, do func(context.Context, *sql.Tx) error) error {
	for reachable := time.Now(); ; {
		ctx, stop := context.WithTimeout(context.Background(), gracePeriod)
		err := transact(ctx, func(tx *sql.Tx) error { return do(ctx, tx) })
		stop()
		if err == nil || errors.Is(err, ErrLeaseLost) {
			return err
		}
		if !l.Current() {
			reachable = time.Now()
		} else if time.Since(reachable) > max(l.store.self.lease, defaultLease) {
			return err
		}
		if !sleep(l.grace, watchEvery) {
			return err
		}
	}
}

func (l *Lease) save(ctx context.Context, tx *sql.Tx) error {
	reserved := l.reserved
	if l.Session.Run.Outcome != "" {
		reserved = record.Spending{}
	}
	err := tx.QueryRowContext(ctx,
		`UPDATE sessions SET reserved_usd = $1, reserved_tokens = $2 WHERE id = $3 AND attempt = $4 RETURNING cancel_reason`,
		reserved.CostUSD, reserved.Tokens, l.id, l.attempt).Scan(&l.Session.CancelReason)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrLeaseLost
	}
	if err != nil {
		return err
	}
	return saveProgress(ctx, tx, l.Session)
}

// fence keeps the session from being taken over until tx ends, or says that it has been.
func (l *Lease) fence(ctx context.Context, tx *sql.Tx) error {
	return fenced(tx.ExecContext(ctx, `UPDATE sessions SET attempt = attempt WHERE id = $1 AND attempt = $2`, l.id, l.attempt))
}

// fenced checks the result of a statement that names the lease's attempt.
func fenced(result sql.Result, err error) error {
	ours, err := changed(result, err)
	if err == nil && !ours {
		return ErrLeaseLost
	}
	return err
}

// withLease calls do with a lease on the session, if that is in the given state. A repeated job thus does nothing.
func (s *core) withLease(ctx context.Context, id string, state record.State, do func(context.Context, *Lease) error) error {
	lease, err := s.claim(ctx, id, state)
	if err != nil || lease == nil {
		return err
	}
	return lease.use(ctx, do)
}

// errLeased postpones a job whose session somebody else has.
var errLeased = record.WaitFor(time.Second, "another job has the session")

// claim returns nil if the session is past the state. A queued one may be claimed as Running.
func (s *core) claim(ctx context.Context, id string, state record.State) (*Lease, error) {
	var lease *Lease
	asked := time.Now()
	err := s.transact(ctx, func(tx *sql.Tx) error {
		var was record.State
		err := tx.QueryRowContext(ctx, `SELECT state FROM sessions WHERE id = $1`, id).Scan(&was)
		// A session that is gone has been deleted since it finished.
		if starting := was == record.Queued && state == record.Running; err != nil || !starting && was != state {
			return ignoreNoRows(err)
		}
		// Asked again here, so that nothing starts once Pause has returned.
		if paused, err := pausedSince(ctx, tx); err != nil || state == record.Running && !paused.IsZero() {
			return err
		}
		lease = &Lease{store: s, id: id, claimed: state, cancelled: context.Background(), grace: context.Background()}
		now := s.now()
		err = tx.QueryRowContext(ctx,
			`UPDATE sessions SET state = $1, attempt = attempt + 1, held_until = $2, worker = $3,
			        taken_at = CASE $1 WHEN 'running' THEN $4 ELSE taken_at END
			 WHERE id = $5 AND held_until < $6 RETURNING attempt`,
			state, now.Add(s.self.lease).UnixMilli(), s.self.id, now.UnixMicro(), id, now.UnixMilli()).Scan(&lease.attempt)
		if errors.Is(err, sql.ErrNoRows) {
			return errLeased
		}
		if err != nil {
			return err
		}
		// Only now: until it was fenced off, a worker whose lease had ended could still save.
		session, err := getSession(ctx, tx, id)
		lease.Session, lease.repoID = &session, session.Repo.ID
		lease.renewed.Store(&asked)
		return err
	})
	if err != nil {
		return nil, err
	}
	return lease, nil
}

// use calls do while the heartbeat goes, and then moves the session on or leaves it for another try.
func (l *Lease) use(ctx context.Context, do func(context.Context, *Lease) error) error {
	ctx = l.logger(ctx).WithContext(ctx)
	working, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	grace, endGrace := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, endGrace) })()
	cancelled, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	l.grace, l.cancelled = grace, cancelled

	var heartbeat sync.WaitGroup
	beating, stopBeating := context.WithCancel(grace)
	heartbeat.Go(func() {
		if err := l.keepAlive(beating, cancel); err != nil {
			lose(err)
			endGrace()
		}
	})
	err := l.contain(working, do)
	if cause := context.Cause(working); err != nil && errors.Is(cause, ErrLeaseLost) {
		err = cause
	}
	stopBeating()
	heartbeat.Wait()
	defer endGrace()

	if err == nil {
		err = l.write(l.store.transact, l.advance)
	}
	if err != nil {
		return fmt.Errorf("session %s: %w", l.id, errors.Join(err, l.release(err, ctx.Err() != nil)))
	}
	return nil
}

func (l *Lease) logger(ctx context.Context) zerolog.Logger {
	return zerolog.Ctx(ctx).With().Str("delivery", l.Session.Delivery).Str("session", l.id).Str("repo", l.Session.Repo.FullName()).Logger()
}

// contain keeps one session's panic from ending the others.
func (l *Lease) contain(ctx context.Context, do func(context.Context, *Lease) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return do(ctx, l)
}

// keepAlive renews the lease and watches for a cancel. It returns nil when ctx ends, and otherwise [ErrLeaseLost].
func (l *Lease) keepAlive(ctx context.Context, cancel context.CancelCauseFunc) error {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		reason, err := l.beat(ctx)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrLeaseLost
		}
		if reason != "" {
			cancel(record.As(record.Cancelled, errors.New(reason)))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}

// beat only reads, unless a renewal is due.
func (l *Lease) beat(ctx context.Context) (cancelReason string, err error) {
	s, sent := l.store, time.Now()
	ctx, stop := context.WithTimeout(ctx, s.self.lease/3)
	defer stop()
	if sent.Sub(*l.renewed.Load()) < s.self.lease/6 {
		err = s.db.QueryRowContext(ctx, `SELECT cancel_reason FROM sessions WHERE id = $1 AND attempt = $2`, l.id, l.attempt).Scan(&cancelReason)
		return cancelReason, err
	}
	err = s.db.QueryRowContext(ctx, `UPDATE sessions SET held_until = $1 WHERE id = $2 AND attempt = $3 RETURNING cancel_reason`,
		s.now().Add(s.self.lease).UnixMilli(), l.id, l.attempt).Scan(&cancelReason)
	if err == nil {
		l.renewed.Store(&sent)
	}
	return cancelReason, err
}
