package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/sandbox"
)

const defaultLease = 30 * time.Second

// WorkerOptions say what a worker can take on.
type WorkerOptions struct {
	// Places is how many sessions it runs at once, and Modes are those that it can run them in.
	Places int
	Modes  []sandbox.Mode
	// Lease is how long it may be silent before others take its work. The default is 30 seconds.
	Lease time.Duration
	// Drain is how long work gets to end by itself at shutdown.
	Drain time.Duration
}

// Worker is a process that does jobs and runs sessions. It has a data directory to itself, and any
// number of workers may share a database.
type Worker struct {
	store   *Store
	lock    io.Closer
	options WorkerOptions
	// modes is in the form of the workers table's column.
	modes atomic.Pointer[string]
	jobs  jobsInHand
}

// NewWorker makes this process a worker, and takes over whatever the data directory's last one was
// doing when it died. The caller must Close it.
func (s *Store) NewWorker(ctx context.Context, options WorkerOptions) (*Worker, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	file, err := lock(filepath.Join(s.dir, "worker.lock"), failIfLocked)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("another Paddock is already working in %s; stop it, or give this one its own data_dir", s.dir)
	}
	if err != nil {
		return nil, err
	}
	s.holder = holder{id: strings.ToLower(rand.Text()), lease: cmp.Or(options.Lease, defaultLease)}
	w := &Worker{store: s, lock: file, options: options}
	w.Offer(options.Modes)
	if err := w.succeed(ctx, file); err != nil {
		file.Close()
		return nil, fmt.Errorf("recover interrupted work: %w", err)
	}
	return w, nil
}

// succeed replaces the worker whose id is in the lock file. Having the lock proves that it is dead,
// so there is no lease to wait out.
func (w *Worker) succeed(ctx context.Context, lockFile *os.File) error {
	content, err := io.ReadAll(lockFile)
	if err != nil {
		return err
	}
	s, last := w.store, storable(string(content))
	if err := w.renew(ctx); err != nil {
		return err
	}
	err = s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM workers WHERE id = $1`, last); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx,
			`UPDATE sessions SET worker = $1, held_until = CASE held_until WHEN 0 THEN 0 ELSE 1 END
			 WHERE state <> 'finished' AND worker = $2 AND worker <> ''`, s.holder.id, last)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := lockFile.WriteAt([]byte(s.holder.id), 0); err != nil {
		return err
	}
	return w.rescue(ctx)
}

// Offer changes the modes that the worker can run. The others learn of it within a lease.
func (w *Worker) Offer(modes []sandbox.Mode) {
	list := " "
	for _, mode := range modes {
		list += string(mode) + " "
	}
	w.modes.Store(&list)
}

// Close lets another process have the data directory. The worker's modes stay on offer for the rest
// of its lease, so that sessions which need them wait for a restart.
func (w *Worker) Close() error { return w.lock.Close() }

// Work does jobs and runs sessions until ctx ends. Whatever is still going after the drain is
// interrupted, and starts again on the next worker.
func (w *Worker) Work(ctx context.Context, handle Handlers) error {
	queue, err := w.newQueue(ctx, handle)
	if err != nil {
		return err
	}
	if err := queue.Start(ctx); err != nil {
		if errors.Is(err, ctx.Err()) {
			return nil
		}
		return err
	}
	alive, die := context.WithCancel(context.WithoutCancel(ctx))
	var heart sync.WaitGroup
	heart.Go(func() { w.beat(alive) })
	w.runSessions(ctx, handle.Run)
	<-queue.Stopped()
	die()
	heart.Wait()
	return nil
}

// beat keeps the worker's lease, and rescues the jobs of those that have not kept theirs.
func (w *Worker) beat(ctx context.Context) {
	lease := w.store.holder.lease
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lease / 6):
		}
		beat, stop := context.WithTimeout(ctx, lease/2)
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
	s := w.store
	_, err := s.db.ExecContext(ctx,
		`INSERT INTO workers (id, modes, places, alive_until) VALUES ($1, $2, $3, $4)
		 ON CONFLICT (id) DO UPDATE SET modes = excluded.modes, alive_until = excluded.alive_until`,
		s.holder.id, *w.modes.Load(), w.options.Places, s.now().Add(s.holder.lease).UnixMilli())
	return err
}
