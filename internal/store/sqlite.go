package store

import (
	"context"
	"net/url"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
)

const busyTimeout = "busy_timeout(5000)"

func openSQLite(ctx context.Context, dir string) (database, error) {
	file, err := findSQLite(ctx, dir)
	if err != nil {
		return database{}, err
	}
	db, err := connectSQLite(file.path, url.Values{
		"mode":    {"rw"}, // A later connection must not create a file that has been deleted.
		"_pragma": {busyTimeout, "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(1)"},
		"_txlock": {"immediate"},
	})
	if err != nil {
		return database{}, err
	}
	// SQLite has one writer at a time; queueing for a connection is cheaper than retrying on its lock.
	db.SetMaxOpenConns(1)
	return database{
		db: db, driver: riversqlite.New(db), dialect: goose.DialectSQLite3, close: db.Close,
		integrity: file,
		lockSchema: func(context.Context) (func(), error) {
			held, err := lock(filepath.Join(dir, migrateLockName), waitForLock)
			return func() { held.Close() }, err
		},
	}, nil
}
