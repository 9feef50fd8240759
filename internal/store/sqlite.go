package store

import (
	"context"
	"database/sql"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // registers the "sqlite" driver
)

const sqliteFile = "paddock.db"

// HasSQLite reports whether [Open] would find a SQLite database in dir, and not create one.
func HasSQLite(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, sqliteFile))
	return err == nil
}

func openSQLite(dir string) (database, error) {
	path, err := filepath.Abs(filepath.Join(dir, sqliteFile))
	if err != nil {
		return database{}, err
	}
	if err := createPrivate(path); err != nil {
		return database{}, err
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(1)"},
		"_txlock": {"immediate"},
	}.Encode()}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return database{}, err
	}
	// SQLite has one writer at a time; queueing for a connection is cheaper than retrying on its lock.
	db.SetMaxOpenConns(1)
	// With one connection, the worker that the bell wakes cannot look before the job is committed.
	enqueued := newBell()
	return database{
		db: db, driver: ringingDriver{riversqlite.New(db), enqueued}, enqueued: enqueued, dialect: goose.DialectSQLite3, close: db.Close,
		jobWorker: `attempted_by ->> '$[#-1]'`,
		lockSchema: func(context.Context) (func(), error) {
			held, err := lock(filepath.Join(dir, "migrate.lock"), waitForLock)
			return func() { held.Close() }, err
		},
	}, nil
}

// createPrivate makes a missing database file readable by its owner alone. SQLite gives its
// journals the same mode.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if os.IsExist(err) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}
