package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
)

// Backup writes a consistent copy of a SQLite database, which may be in use, to a new file that
// only its owner can read. The file appears whole or not at all.
func (s *Store) Backup(ctx context.Context, path string) error {
	if s.dialect != goose.DialectSQLite3 {
		return errors.New("the store is in Postgres; back it up with pg_dump, as docs/operators/backup.md shows")
	}
	if err := requireAbsent(path); err != nil {
		return err
	}
	if err := s.Verify(ctx); err != nil { // The copy could lack rows, and would pass for a backup.
		return err
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".backup-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if _, err := s.db.ExecContext(ctx, `VACUUM INTO $1`, draft.Name()); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	return moveToNew(draft.Name(), path)
}

// moveToNew gives a draft its name, and replaces nothing. A link would do that in one step, but exFAT
// and mounted buckets have none.
func moveToNew(draft, path string) error {
	if os.Link(draft, path) == nil {
		return nil
	}
	if err := requireAbsent(path); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func requireAbsent(path string) error {
	switch _, err := os.Lstat(path); {
	case err == nil:
		return errors.New(path + " exists; name a new file")
	case errors.Is(err, os.ErrNotExist):
		return nil
	default:
		return err
	}
}
