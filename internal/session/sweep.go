package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/tokens"
)

// Sweep deals with the directories that a crash left behind. One that holds the only copy of a
// session's work is kept, and that work is published if nothing but this worker's absence prevented it.
func (h *Host) Sweep(ctx context.Context) error {
	entries, err := os.ReadDir(h.Config.SessionsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	errs := []error{err, h.caches().Prune()}
	for _, entry := range entries {
		errs = append(errs, h.sweep(ctx, entry.Name()))
	}
	return errors.Join(errs...)
}

func (h *Host) sweep(ctx context.Context, id string) error {
	dir := h.directory(id)
	session, err := h.Store.Session(ctx, id)
	switch {
	case errors.Is(err, store.ErrNoSession):
		// The store may be the wrong one, or restored from before the session.
		if _, err := os.Stat(dir.nameFile()); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s may hold an agent's work, for a session that this store does not know; check database, or remove it", dir)
		}
		return dir.remove()
	case err != nil || session.State == store.Queued || session.State == store.Running:
		return err
	case session.Run.Work.Stranded == "":
		return dir.remove()
	}
	switch has, err := dir.has(session.Run.Work); {
	case err != nil:
		return err
	case !has:
		return dir.remove()
	case session.Reclaimable():
		return h.reclaim(ctx, &session)
	}
	return nil
}

func (h *Host) reclaim(ctx context.Context, session *store.Session) error {
	if active, err := h.Store.Active(ctx, session.Repo.ID, session.Subject.Number); err != nil || len(active) > 0 {
		return err // A later sweep will do.
	}
	unwanted, err := h.whyUnwanted(ctx, session)
	if err == nil {
		err = h.Store.Reclaim(ctx, session.ID, unwanted)
	}
	if err != nil {
		return fmt.Errorf("take back session %s: %w", session.ID, err)
	}
	return nil
}

// whyUnwanted returns what would have cancelled the session, had it been running all along.
func (h *Host) whyUnwanted(ctx context.Context, session *store.Session) (string, error) {
	if !h.Config.For(session.Repo.FullName()).Serves(session.Repo.Owner) {
		return notServed, nil
	}
	repo := h.Hub.Repo(session.Installation, session.Repo, tokens.Permissions{tokens.Issues: tokens.Read, tokens.PullRequests: tokens.Read})
	defer repo.Close(ctx)
	subject, _, err := repo.API.Issues.Get(ctx, repo.Owner, repo.Name, session.Subject.Number)
	switch {
	case hub.Permanent(err):
		return "what it worked on can no longer be read", nil
	case err != nil:
		return "", err
	case subject.GetState() != "open":
		return "what it worked on has been closed", nil
	case !strings.HasSuffix(strings.ToLower(subject.GetRepositoryURL()), strings.ToLower("/"+repo.FullName())):
		return "what it worked on has been moved", nil // GitHub answers with the issue in its new home
	}
	return "", nil
}
