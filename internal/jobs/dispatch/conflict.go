package dispatch

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

const maxConflictsNamed = 100

// conflictFinder wakes the roles whose pull requests no longer merge. GitHub announces no conflict, and is
// slow to know of one, so the merge is tried in the mirror.
type conflictFinder struct {
	job       *job
	event     webhook.Event
	mirrorDir string
	// roles is nil until a pull request needs it.
	roles *roles.Set
}

// run looks at the pull requests into the branch that was pushed to or, if the event has one, at its subject.
func (f *conflictFinder) run(ctx context.Context) error {
	j := f.job
	if number := f.event.Subject.Number; number != 0 {
		pull, err := j.repo.Pulls().Get(ctx, number)
		if err != nil {
			return err
		}
		return f.try(ctx, pull)
	}
	// Most pushes end here, and cost no request.
	if opened, err := j.store.Sessions.OpenedAny(ctx, j.repo.ID); err != nil || !opened {
		return err
	}
	var errs []error
	for pull, err := range j.repo.Pulls().OpenInto(ctx, f.event.Branch) {
		if err == nil {
			err = f.try(ctx, pull)
		}
		if github.Permanent(err) { // It must not cost the others their wake-ups.
			zerolog.Ctx(ctx).Warn().Err(err).Int("number", pull.Number).Msg("a pull request was not checked for conflicts")
		} else {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (f *conflictFinder) try(ctx context.Context, pull github.Pull) error {
	j := f.job
	if due, err := f.due(ctx, pull); err != nil || !due {
		return ignoreBrokenRoles(ctx, err)
	}
	// A pull request may lag behind its branches.
	base, err := j.repo.Branches().Get(ctx, pull.Base.Branch)
	if err != nil {
		return err
	}
	head, err := j.repo.Branches().Get(ctx, pull.Head.Branch)
	if err != nil || base.Head == "" || head.Head == "" {
		return err
	}
	mirror, err := workspace.OpenMirror(ctx, f.mirrorDir, j.repo.ID)
	if err != nil {
		return err
	}
	files, conflict, err := mirror.Conflicts(ctx, j.repo.Remote(), base.Head, head.Head)
	if errors.Is(err, workspace.ErrCannotMerge) {
		zerolog.Ctx(ctx).Warn().Err(err).Int("number", pull.Number).Msg("a pull request was not checked for conflicts")
		return nil
	}
	if err != nil || !conflict {
		return err
	}
	return waker{j}.wake(ctx, f.event, pull.Number, roles.WakeOnConflict, func(opener record.Session) (*wakeUp, error) {
		return &wakeUp{"conflict-" + head.Head, opener.Sender, pullSubject(pull, head.Head), []record.Feedback{{
			About:  "the pull request no longer merges, so merge its base into it, keep the intent of both sides, run the tests and commit",
			Author: "git", Member: true, Title: "It conflicts with origin/" + pull.Base.Branch + " in these files:",
			Text: markdown.Block("", strings.Join(files[:min(len(files), maxConflictsNamed)], "\n")),
		}}}, nil
	})
}

// due reports whether a conflict would wake the role that opened a pull request. While that role is at work
// on the branch it would not: the end of its session brings another look.
func (f *conflictFinder) due(ctx context.Context, pull github.Pull) (bool, error) {
	j := f.job
	opener, err := j.store.Sessions.Opener(ctx, j.repo.ID, pull.Number)
	if errors.Is(err, store.ErrNoSession) {
		return false, nil
	}
	if err != nil || !pull.Open() {
		return false, err
	}
	for _, number := range []int{pull.Number, opener.Subject.Number} {
		active, err := j.store.Sessions.Active(ctx, j.repo.ID, number)
		if err != nil || slices.ContainsFunc(active, func(s record.Session) bool { return s.Role.Name == opener.Role.Name }) {
			return false, err
		}
	}
	if f.roles == nil {
		if f.roles, err = j.loadRoles(ctx); err != nil {
			return false, err
		}
	}
	role, found := f.roles.Get(opener.Role.Name)
	return found && slices.Contains(role.Wake, roles.WakeOnConflict), nil
}
