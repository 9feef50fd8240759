package session

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/paddock-app/paddock/internal/runner"
	"github.com/paddock-app/paddock/internal/store"
)

// directory holds a session's files on its worker.
type directory string

func (h *Host) directory(id string) directory {
	return directory(filepath.Join(h.Config.SessionsDir(), id))
}

func (d directory) workspace() string { return filepath.Join(string(d), "work") }
func (d directory) temp() string      { return filepath.Join(string(d), "tmp") }
func (d directory) remove() error     { return runner.RemoveAll(string(d)) }

// Sweep removes the directories that a crash left behind, except those that hold the only copy of
// a session's work.
func (h *Host) Sweep(ctx context.Context) error {
	entries, err := os.ReadDir(h.Config.SessionsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err, h.caches().Prune()}
	for _, entry := range entries {
		session, err := h.Store.Session(ctx, entry.Name())
		over := session.State == store.Publishing || session.State == store.Finished
		if errors.Is(err, store.ErrNoSession) || over && session.Run.Work.Stranded == "" {
			err = h.directory(entry.Name()).remove()
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
