// Package store keeps deliveries, sessions and the queue of jobs that moves them along.
//
// A record and the job that acts on it are always committed together, so nothing that was
// acknowledged can be forgotten. A worker writes to a session only through a [Hold].
package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	_ "modernc.org/sqlite" // registers the "sqlite" driver

	"github.com/paddock-app/paddock/webhook"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Store is the database in a data directory. Several processes may have it open.
type Store struct {
	dir  string
	db   *sql.DB
	jobs *river.Client[*sql.Tx]
}

// Open opens the store in dir, creating and migrating it as needed.
func Open(ctx context.Context, dir string) (*Store, error) {
	s, err := open(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	return s, nil
}

func open(ctx context.Context, dir string) (*Store, error) {
	path, err := filepath.Abs(filepath.Join(dir, "paddock.db"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	migrating, err := lock(filepath.Join(dir, "migrate.lock"), waitForLock)
	if err != nil {
		return nil, err
	}
	defer migrating.Close()
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(1)"},
		"_txlock": {"immediate"},
	}.Encode()}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	// SQLite has one writer at a time; queueing for a connection is cheaper than retrying on its lock.
	db.SetMaxOpenConns(1)
	s := &Store{dir: dir, db: db}
	if err = s.migrate(ctx); err == nil {
		s.jobs, err = river.NewClient(riversqlite.New(db), &river.Config{
			Logger:        slog.New(slog.DiscardHandler),
			FetchCooldown: fetchCooldown,
		})
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return s, nil
}

// createPrivate makes a missing database file readable by its owner alone. SQLite gives its
// journals the same mode.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if os.IsExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *Store) migrate(ctx context.Context) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	records, err := goose.NewProvider(goose.DialectSQLite3, s.db, files)
	if err != nil {
		return err
	}
	stored, known, err := records.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("it has format %d and this Paddock knows only up to %d; upgrade Paddock", stored, known)
	}
	if _, err := records.Up(ctx); err != nil {
		return err
	}
	queue, err := rivermigrate.New(riversqlite.New(s.db), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	_, err = queue.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Ping reports whether the store can take a write.
func (s *Store) Ping(ctx context.Context) error {
	return s.transact(ctx, func(*sql.Tx) error { return nil })
}

// Accept commits an event together with its dispatch job, unless its delivery was seen before.
func (s *Store) Accept(ctx context.Context, event webhook.Event) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		fresh, err := changed(tx.ExecContext(ctx,
			`INSERT INTO deliveries (id, received_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`,
			event.Delivery, time.Now().UnixMilli()))
		if err != nil || !fresh {
			return err
		}
		return s.enqueue(ctx, tx, dispatchJob{Event: event}, shortQueue)
	})
}

func (s *Store) transact(ctx context.Context, do func(*sql.Tx) error) error {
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

// changed reports whether a statement touched any row.
func changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
