// Package store keeps deliveries, sessions and the queue of jobs that moves them along, in SQLite
// or in Postgres, with one set of queries for both.
//
// A record and the job that acts on it are always committed together, so nothing that was
// acknowledged can be forgotten. A worker writes to a session only through a [Lease].
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

// Store is an open database. Any number of processes may have the same one open.
type Store struct {
	*core
	Deliveries Deliveries
	Triggers   Triggers
	Sessions   Sessions
	Streams    Streams
	Repos      Repos
	Schedules  Schedules

	ReceiptKeys ReceiptKeys
}

type (
	// Deliveries are the webhook's events, each stored once.
	Deliveries struct{ *core }
	// Triggers are the requests that wait to become sessions.
	Triggers struct{ *core }
	// Sessions are the records.
	Sessions struct{ *core }
	// Streams are the logs and the bundle of each session.
	Streams struct{ *core }
	// Repos is what is kept about repositories as a whole.
	Repos struct{ *core }
	// Schedules say which role is due when, in each repository.
	Schedules struct{ *core }
)

// core is the connection, the clock and the queue, which every part of a store shares.
type core struct {
	database
	dir    string
	jobs   *river.Client[*sql.Tx]
	intake intake
	// writing is locked during [core.transact], so that those who wait leave the connections to heartbeats.
	writing chan struct{}
	// self is this process as a worker.
	self self
	// ready tells this process's worker that a session may be waiting for it. Others find it when they poll.
	ready signal
	// skew is how far the database's clock is ahead of this machine's.
	skew atomic.Int64

	// open is the context of work in the background, and markClosed ends it.
	open       context.Context
	markClosed context.CancelFunc
	health     health
	usage      usage
}

// database is a connection, and all that differs between SQLite and Postgres.
type database struct {
	db      *sql.DB
	driver  riverdriver.Driver[*sql.Tx]
	dialect goose.Dialect
	// lockSchema keeps other processes from migrating until unlock is called.
	lockSchema func(context.Context) (unlock func(), err error)
	close      func() error
	integrity  integrity

	// lockWriters is the statement that makes a transaction the only writer, if BEGIN does not.
	lockWriters string
	// selectClock is the query for the time, if the database has a clock of its own.
	selectClock string
}

// Open opens the Postgres database at url or, if that is empty, the SQLite one in dir. It creates
// and migrates the tables as needed, but never replaces a SQLite database that has been lost: that
// is an [ErrDamaged]. No error holds the URL's password.
func Open(ctx context.Context, dir, url string) (*Store, error) {
	c := &core{dir: dir, self: self{lease: defaultLease}, writing: make(chan struct{}, 1), ready: newSignal()}
	s := &Store{c, Deliveries{c}, Triggers{c}, Sessions{c}, Streams{c}, Repos{c}, Schedules{c}, ReceiptKeys{c}}
	s.open, s.markClosed = context.WithCancel(context.Background())
	var err error
	s.database, err = openDatabase(ctx, dir, url)
	if err == nil {
		if err = s.prepare(ctx); err != nil {
			err = errors.Join(diagnose(err), s.Close())
		}
	}
	switch {
	case err == nil:
		return s, nil
	case url == "":
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	default:
		return nil, fmt.Errorf("open the store in Postgres (check database in the operator's file): %w", err)
	}
}

func openDatabase(ctx context.Context, dir, url string) (database, error) {
	if url == "" {
		return openSQLite(ctx, dir)
	}
	return openPostgres(ctx, url)
}

func (s *core) prepare(ctx context.Context) (err error) {
	if err := s.migrate(ctx); err != nil {
		return err
	}
	s.jobs, err = river.NewClient(s.driver, &river.Config{Logger: slog.New(slog.DiscardHandler), FetchCooldown: fetchCooldown})
	if err != nil {
		return err
	}
	return s.readClock(ctx)
}

// Close closes the database.
func (s *Store) Close() error {
	s.markClosed()
	return s.close()
}

// now is the time by the database's clock, which is the only one that machines may compare.
func (s *core) now() time.Time { return time.Now().Add(time.Duration(s.skew.Load())) }

// Now returns the time by the database's clock, on which all machines agree.
func (s *Store) Now() time.Time { return s.now() }

func (s *core) readClock(ctx context.Context) error {
	if s.selectClock == "" {
		return nil
	}
	var theirs time.Time
	asked := time.Now()
	if err := s.db.QueryRowContext(ctx, s.selectClock).Scan(&theirs); err != nil {
		return err
	}
	// The answer dates from some moment of the round trip, so only a larger difference is news.
	doubt := time.Since(asked) / 2
	if skew := theirs.Sub(asked.Add(doubt)); (skew - time.Duration(s.skew.Load())).Abs() > doubt {
		s.skew.Store(int64(skew))
	}
	return nil
}

// transact runs do in a transaction. Such transactions run one at a time, across all processes and
// on both databases, so what do reads stays true until it commits.
func (s *core) transact(ctx context.Context, do func(*sql.Tx) error) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.atomically(ctx, func(tx *sql.Tx) error {
		if s.lockWriters != "" {
			if _, err := tx.ExecContext(ctx, s.lockWriters); err != nil {
				return err
			}
		}
		return do(tx)
	})
}

// atomically runs do in a transaction that others may overlap. It is for frequent writes that a
// unique key or a fence keeps right.
func (s *core) atomically(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after Commit, or beside the error returned
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// signal wakes whoever waits for it, now or next. Notifications do not add up.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// sleep waits, and returns false if ctx ends first.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
