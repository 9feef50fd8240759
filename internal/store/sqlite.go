package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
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

const (
	sqliteName = "paddock.db"
	// migrateLockName is made just after the database, so it also shows that a directory has had one.
	migrateLockName = "migrate.lock"
	// pageSize is SQLite's default, which every store and backup has.
	pageSize = 4096
)

// HasSQLite reports whether dir has or once had a SQLite database, so that [Open] would not create one.
func HasSQLite(dir string) bool {
	_, noDatabase := os.Stat(filepath.Join(dir, sqliteName))
	_, noLock := os.Stat(filepath.Join(dir, migrateLockName))
	return noDatabase == nil || noLock == nil
}

// sqliteFile is a database's file. Only SQLite may open it: to close any descriptor of a file drops
// all the locks that the process has on it.
type sqliteFile struct {
	path   string
	opened fs.FileInfo
}

// findSQLite returns the database in dir, which it creates if dir has never had one. SQLite itself would
// take a file that is missing or empty for a new database, and delete its write-ahead log.
func findSQLite(ctx context.Context, dir string) (file sqliteFile, err error) {
	if file.path, err = filepath.Abs(filepath.Join(dir, sqliteName)); err != nil {
		return file, err
	}
	if !HasSQLite(dir) {
		if err := createSQLite(ctx, file.path); err != nil {
			return file, err
		}
	}
	file.opened, _ = os.Stat(file.path) // glance meets the same error
	return file, file.glance()
}

// createSQLite makes the file appear with its first page or not at all, so that an empty one is never
// a new one. Only its owner can read it, and SQLite gives its journals the same mode.
func createSQLite(ctx context.Context, path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	locked, err := lockDir(dir)
	if err != nil {
		return err
	}
	defer locked.Close()
	if HasSQLite(dir) {
		return nil
	}
	draft := path + ".new"
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	db, err := connectSQLite(draft, nil)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return locked.Sync()
}

func connectSQLite(path string, options url.Values) (*sql.DB, error) {
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: options.Encode()}
	return sql.Open("sqlite", dsn.String())
}

func readSQLite(path string) (*sql.DB, error) {
	return connectSQLite(path, url.Values{"mode": {"ro"}, "_pragma": {busyTimeout}})
}

func (f sqliteFile) glance() error {
	switch info, err := os.Stat(f.path); {
	case errors.Is(err, fs.ErrNotExist):
		return damaged("%s has been deleted from data_dir", sqliteName)
	case err != nil:
		return err
	case !os.SameFile(info, f.opened):
		return damaged("%s was replaced while Paddock had it open", sqliteName)
	case info.Size() == 0:
		return damaged("%s is empty", sqliteName)
	case info.Size()%pageSize != 0:
		return damaged("%s has been cut short, or is not a database", sqliteName)
	}
	return nil
}

// scan uses a connection of its own, which holds up no write and has no page in its cache.
func (f sqliteFile) scan(ctx context.Context, thorough bool) error {
	db, err := readSQLite(f.path)
	if err != nil {
		return err
	}
	defer db.Close()
	check := `PRAGMA quick_check(1)`
	if thorough {
		check = `PRAGMA integrity_check(1)`
	}
	var verdict string
	if err := db.QueryRowContext(ctx, check).Scan(&verdict); err != nil || verdict == "ok" {
		return err
	}
	return damaged(corruptSQLite)
}

const corruptSQLite = sqliteName + " has a corrupt page, or has been cut short"

// sqliteDamage returns the damage that an error shows, or "".
func sqliteDamage(err error) string {
	failed, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return ""
	}
	switch primary := failed.Code() & 0xff; primary {
	case sqlitelib.SQLITE_CORRUPT:
		return corruptSQLite
	case sqlitelib.SQLITE_NOTADB:
		return sqliteName + " is not a database"
	}
	return ""
}
