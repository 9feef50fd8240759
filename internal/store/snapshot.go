package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"golang.org/x/sys/unix"
)

// snapshot is a private copy of a SQLite store, migrated to this release's format.
type snapshot struct {
	*Store
	// idle keeps a worker from starting on the original. It is nil for a backup.
	idle *os.File
}

// openSnapshot makes the copy in a new directory under parent.
func openSnapshot(ctx context.Context, path, parent string) (_ *snapshot, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.IsDir() {
		return nil, fmt.Errorf("%s is a directory; name the store itself, such as %s", path, filepath.Join(path, sqliteName))
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(parent, ".import-")
	if err != nil {
		return nil, err
	}
	s := &snapshot{}
	if s.idle, err = requireIdle(path); err == nil {
		err = copySQLite(ctx, path, filepath.Join(dir, sqliteName))
	}
	if err == nil {
		s.Store, err = Open(ctx, dir, "")
	}
	if err != nil {
		_ = unlock(s.idle)
		return nil, errors.Join(fmt.Errorf("read %s: %w", path, err), os.RemoveAll(dir))
	}
	return s, nil
}

func (s *snapshot) discard() {
	s.Close()
	_ = unlock(s.idle)
	os.RemoveAll(s.dir)
}

// requireIdle takes the lock of the worker that uses a store, if it has had one.
func requireIdle(path string) (*os.File, error) {
	file, err := os.Open(filepath.Join(filepath.Dir(path), workerLockName))
	if filepath.Base(path) != sqliteName || errors.Is(err, os.ErrNotExist) {
		file.Close()
		return nil, nil //nolint:nilnil // there is nothing to lock
	}
	if err == nil {
		file, err = flock(file, failIfLocked)
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		err = errors.New("a Paddock is running in that directory, and what it stored from now on would be left behind; stop it first")
	}
	return file, err
}

func copySQLite(ctx context.Context, from, to string) error {
	db, err := readSQLite(from)
	if err != nil {
		return err
	}
	defer db.Close()
	ours, err := scanOne[bool](db.QueryRowContext(ctx, `SELECT count(*) = 2 FROM sqlite_schema WHERE name IN ('sessions', 'chunks')`))
	if err == nil && ours {
		err = sqliteFile{path: from}.scan(ctx, true) // The copy could lack rows, and would seem sound.
	}
	switch {
	case errors.Is(diagnose(err), ErrDamaged):
		return errors.New(`it is damaged, or is not a SQLite database; name a paddock.db, or a file from "paddock backup"`)
	case err != nil:
		return err
	case !ours:
		return errors.New(`it is not a store of Paddock's; name a paddock.db, or a file from "paddock backup"`)
	}
	_, err = db.ExecContext(ctx, `VACUUM INTO $1`, to)
	return err
}

// tables returns those that hold Paddock's records, each after any that it refers to. The workers are
// left out, so that their work is taken over at once.
func (s *snapshot) tables(ctx context.Context) ([]string, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT name FROM sqlite_schema WHERE type = 'table'
		AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'river_*' AND name NOT IN ('goose_db_version', 'workers') ORDER BY rowid`)
	return collect(rows, err, scanOne[string])
}

// LeftBehind returns an error if s is in Postgres, and lacks the latest session of a SQLite store in its data directory.
func (s *Store) LeftBehind(ctx context.Context) error {
	path, err := filepath.Abs(filepath.Join(s.dir, sqliteName))
	if _, absent := os.Stat(path); err != nil || absent != nil || s.dialect == goose.DialectSQLite3 {
		return err
	}
	db, err := readSQLite(path)
	if err != nil {
		return err
	}
	defer db.Close()
	var latest string
	var sessions int
	err = db.QueryRowContext(ctx, `SELECT id, (SELECT count(*) FROM sessions) FROM sessions ORDER BY created_at DESC LIMIT 1`).Scan(&latest, &sessions)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("the SQLite store %s was left behind, and cannot be read (%w); move it out of data_dir", path, err)
	}
	if _, err := s.Sessions.Get(ctx, latest); !errors.Is(err, ErrNoSession) {
		return err
	}
	return fmt.Errorf(`the SQLite store %s was left behind, with sessions that Postgres lacks (it has %d); `+
		`stop Paddock and run "paddock import %[1]s", or move it out of data_dir`, path, sessions)
}
