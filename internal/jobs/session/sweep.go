package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/tokens"
)

// Sweep deals with the directories that a crash left behind. One that holds the only copy of a
// session's work is kept, and that work is published if all that stopped it was this worker being down.
func (w *Worker) Sweep(ctx context.Context) error {
	entries, err := os.ReadDir(w.Settings.SessionsDir)
	errs := []error{ignoreAbsent(err)}
	for _, entry := range entries {
		errs = append(errs, w.sweep(ctx, entry.Name()))
	}
	return errors.Join(errs...)
}

func (w *Worker) sweep(ctx context.Context, id string) error {
	dir := w.directory(id)
	session, err := w.Store.Sessions.Get(ctx, id)
	switch {
	case errors.Is(err, store.ErrNoSession):
		return dir.sweepUnknown()
	case err != nil:
		return err
	case session.State == record.Queued || session.State == record.Running:
		return nil
	case !session.Run.Work.KeepsWorkspace():
		return dir.remove()
	}
	switch has, err := dir.has(session.Run); {
	case err != nil:
		return err
	case !has:
		return dir.remove()
	}
	if err := w.Store.Sessions.HasWorkspace(ctx, id); err != nil {
		return err
	}
	if !session.Reclaimable() {
		return nil
	}
	return w.reclaim(ctx, &session)
}

var sessionID = regexp.MustCompile(`^[a-z2-7]{12}$`)

// sweepUnknown deals with a directory of which the store knows nothing. The store may be the wrong one, or
// restored from before the session; or the directory may be the operator's own.
func (d directory) sweepUnknown() error {
	if !sessionID.MatchString(filepath.Base(string(d))) {
		return nil
	}
	if d.marked(identityName) {
		return fmt.Errorf("%s may hold an agent's work, for a session that this store does not know; check database, or remove it", d)
	}
	if !purge.HoldsOnly(string(d), tempName, workName, workName+workspace.ObjectsSuffix, lowerName, heldName, movedName) {
		return nil
	}
	return d.remove()
}

func (w *Worker) reclaim(ctx context.Context, session *record.Session) error {
	active, err := w.Store.Sessions.Active(ctx, session.Repo.ID, session.Subject.Number)
	if err != nil {
		return err
	}
	if len(active) > 0 {
		return nil // A later sweep tries again.
	}
	unwanted, err := w.whyUnwanted(ctx, session)
	if err == nil {
		err = w.Store.Sessions.Reopen(ctx, session.ID, func(s *record.Session) error {
			record.Reclaim(s, unwanted)
			return nil
		})
	}
	if err != nil {
		return fmt.Errorf("take back session %s: %w", session.ID, err)
	}
	return nil
}

// whyUnwanted returns what would have cancelled the session, had it been running all along.
func (w *Worker) whyUnwanted(ctx context.Context, session *record.Session) (string, error) {
	switch served, err := w.Enrolment.Serves(ctx, session.Installation, session.Repo); {
	case err != nil:
		return "", err
	case !served:
		return notServed, nil
	}
	later, err := w.Store.Sessions.Successor(ctx, session)
	if err != nil {
		return "", err
	}
	if later != "" {
		return "a later session, " + later + ", has taken its place", nil
	}
	repo := w.GitHub.Repo(session.Installation, session.Repo, tokens.Permissions{tokens.Issues: tokens.Read, tokens.PullRequests: tokens.Read})
	defer repo.Close(ctx)
	state, err := subject.Read(ctx, repo, session.Subject.Number)
	switch {
	case github.Permanent(err):
		return "what it worked on can no longer be read", nil
	case err != nil:
		return "", err
	}
	return state.WhyUnwanted(session.LiveTrigger()), nil
}
