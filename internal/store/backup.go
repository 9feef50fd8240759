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
		return errors.New("the store is in Postgres; back it up with pg_dump, as docs/operating.md shows")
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
	// Unlike a rename, a link refuses to replace an earlier backup.
	if err = os.Link(draft.Name(), path); errors.Is(err, os.ErrExist) {
		return errors.New(path + " exists; name a new file")
	}
	return err
}
