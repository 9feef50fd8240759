package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/sandbox"
)

const (
	defaultLease      = 30 * time.Second
	defaultFirstRetry = time.Second
)

// self is a worker as its leases know it.
type self struct {
	id string
	// since is when it started, by the store's clock.
	since             time.Time
	lease, firstRetry time.Duration
}

// backoff is the pause after a failed try. It doubles, up to thirty times the first.
func (h self) backoff(try int) time.Duration {
	return cmp.Or(h.firstRetry, defaultFirstRetry) * time.Duration(min(1<<min(try-1, 16), 30))
}

// WorkerOptions say what a worker can take on.
type WorkerOptions struct {
	// Capacity is how many sessions it runs at once.
	Capacity int
	Offer    Offer
	// Lease is how long it may be silent before others take its work. The default is 30 seconds.
	Lease time.Duration
	// FirstRetry is the pause after a first failure. The default is a second.
	FirstRetry time.Duration
	// Drain is how long work gets to end by itself at shutdown.
	Drain time.Duration
}

// Offer is the sandbox modes that a worker has.
type Offer struct {
	Modes []sandbox.Mode
	// Paused are those of Modes that a fault keeps it from running. Their sessions wait, or go to another worker.
	Paused []sandbox.Mode
}

// modeList is the form of the workers table's columns.
func modeList(modes []sandbox.Mode) string {
	var list strings.Builder
	for _, mode := range modes {
		list.WriteString(" " + string(mode))
	}
	return list.String() + " "
}

// Worker is a process that does jobs and runs sessions. It has a data directory to itself, and any
// number of workers may share a database.
type Worker struct {
	store   *Store
	lock    *workerLock
	options WorkerOptions
	offer   atomic.Pointer[Offer]
	contact contact
	jobs    runningJobs
}

// NewWorker makes this process a worker, and takes over whatever the data directory's last one was
// doing when it died. It waits for a store that has gone away. The caller must Close it.
func (s *Store) NewWorker(ctx context.Context, options WorkerOptions) (*Worker, error) {
	lock, err := lockWorker(s.dir)
	if err != nil {
		return nil, err
	}
	s.self = self{id: strings.ToLower(rand.Text()), since: s.now(), lease: cmp.Or(options.Lease, defaultLease), firstRetry: options.FirstRetry}
	w := &Worker{store: s, lock: lock, options: options}
	w.offer.Store(&options.Offer)
	for try := 1; ; try++ {
		err := diagnose(w.takeOver(ctx))
		if err == nil {
			return w, nil
		}
		if errors.Is(err, ErrDamaged) || !w.awaitStore(ctx, try, err) {
			lock.Close()
			return nil, fmt.Errorf("recover interrupted work: %w", err)
		}
	}
}

// awaitStore pauses after a failed try at starting, and returns false if ctx ends first.
func (w *Worker) awaitStore(ctx context.Context, try int, failure error) bool {
	if ctx.Err() != nil {
		return false
	}
	zerolog.Ctx(ctx).Warn().Err(failure).Msg("the worker waits for the store")
	return sleep(ctx, w.store.self.backoff(try))
}

// takeOver replaces the data directory's last worker at once, if that is sure to be dead. Otherwise its
// lease has to lapse like any other's.
func (w *Worker) takeOver(ctx context.Context) error {
	s := w.store
	if err := w.renew(ctx); err != nil {
		return err
	}
	// A copy of the directory has a copy of a SQLite database too, which the original's worker does not use.
	if last := w.lock.last; last.id != "" && (last.sameLock || s.dialect == goose.DialectSQLite3) {
		err := s.transact(ctx, func(tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, `DELETE FROM workers WHERE id = $1`, last.id); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx,
				`UPDATE sessions SET worker = $1, held_until = CASE held_until WHEN $2 THEN held_until ELSE $3 END
				 WHERE state <> 'finished' AND worker = $4`, s.self.id, released, interrupted, last.id)
			return err
		})
		if err != nil {
			return err
		}
	}
	if err := w.lock.sign(s.self.id); err != nil {
		return err
	}
	return w.rescue(ctx)
}

// Offer changes the modes that the worker has. The others learn of it with its next heartbeat.
func (w *Worker) Offer(offer Offer) { w.offer.Store(&offer) }

// Close lets another process have the data directory. The worker's modes stay on offer for the rest
// of its lease, so that sessions which need them wait for a restart.
func (w *Worker) Close() error { return w.lock.Close() }

// Work does jobs and runs sessions until ctx ends. Whatever is still going after the drain is
// interrupted, and starts again on the next worker.
func (w *Worker) Work(ctx context.Context, handle Handlers) error {
	alive, die := context.WithCancel(context.WithoutCancel(ctx))
	var heart sync.WaitGroup
	defer heart.Wait()
	defer die()
	heart.Go(func() { w.beat(alive) })
	queue, err := w.startQueue(ctx, handle)
	if queue == nil {
		return err
	}
	w.runSessions(ctx, handle.Run)
	<-queue.Stopped()
	return nil
}

// beat keeps the worker's lease, and rescues the jobs of those that have not kept theirs.
func (w *Worker) beat(ctx context.Context) {
	lease := w.store.self.lease
	for sleep(ctx, lease/6) {
		beat, stop := context.WithTimeout(ctx, lease/3)
		err := errors.Join(w.store.readClock(beat), w.renew(beat))
		if err == nil {
			err = w.rescue(beat)
		}
		stop()
		if err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("the worker's heartbeat failed")
		}
	}
}

func (w *Worker) renew(ctx context.Context) error {
	s, offer := w.store, w.offer.Load()
	_, err := s.db.ExecContext(ctx,
		`INSERT INTO workers (id, modes, paused_modes, places, alive_until) VALUES ($1, $2, $3, $4, $5)
		 ON CONFLICT (id) DO UPDATE SET modes = excluded.modes, paused_modes = excluded.paused_modes, alive_until = excluded.alive_until`,
		s.self.id, modeList(offer.Modes), modeList(offer.Paused), w.options.Capacity, s.now().Add(s.self.lease).UnixMilli())
	if err == nil {
		w.contact.made(s.now(), s.self.lease)
	}
	return err
}

// lapsedBefore returns the time before which another worker's lease must have ended to count as lapsed.
func (w *Worker) lapsedBefore() int64 {
	return w.contact.cutoff(w.store.now(), w.store.self.lease).UnixMilli()
}

// contact is when a worker has reached the store. While it could not, perhaps no other could renew its
// lease either, so afterwards they all get time to do that.
type contact struct {
	mu   sync.Mutex
	last time.Time
	// outage is when the latest began, and settled when the others have had their time.
	outage, settled time.Time
}

func (c *contact) made(now time.Time, lease time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.last.IsZero() && now.Sub(c.last) > lease/2 {
		c.outage, c.settled = c.last, now.Add(lease/2)
	}
	c.last = now
}

func (c *contact) cutoff(now time.Time, lease time.Duration) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case now.Before(c.settled):
		return c.outage
	case now.Sub(c.last) > lease/2:
		return c.last
	default:
		return now
	}
}
