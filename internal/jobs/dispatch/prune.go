package dispatch

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

// pruner ends the triggers and sessions that their subject no longer wants.
type pruner struct {
	store *store.Store
	repo  *github.Repo
}

// prune reads a subject and withdraws the triggers that are no longer wanted. That is for good, so it
// waits for GitHub to show what the triggers and any other changes have said.
func (p pruner) prune(ctx context.Context, number int, changes ...subject.Change) (subject.State, error) {
	// The triggers are read first, since one that is newer than the state must not be judged by it.
	waiting, err := p.store.Triggers.Waiting(ctx, p.repo.ID, number)
	if err != nil {
		return subject.State{}, err
	}
	for _, trigger := range waiting {
		changes = append(changes, subject.Requested(trigger.Trigger))
	}
	live, err := subject.ReadAfter(ctx, p.repo, number, changes)
	if err != nil {
		return live, err
	}
	for _, trigger := range waiting {
		if reason := live.WhyUnwanted(trigger.Trigger); reason != "" {
			zerolog.Ctx(ctx).Info().Str("role", trigger.Role).Str("reason", reason).Msg("trigger withdrawn")
			if err := p.store.Triggers.Withdraw(ctx, trigger); err != nil {
				return live, err
			}
		}
	}
	return live, nil
}

// stop cancels the sessions whose subject is closed or whose label is gone.
func (p pruner) stop(ctx context.Context, event webhook.Event) error {
	spared, err := p.cancelUnwanted(ctx, event.Subject.Number, subject.Withdrawn(event), event.Kind == webhook.IssueTransferred)
	for _, id := range spared {
		zerolog.Ctx(ctx).Info().Str("session", id).Msg("nothing to cancel: the session's trigger still stands")
	}
	return err
}

// cancelUnwanted judges a subject's triggers and sessions by its state after a change, and returns the sessions that go on.
func (p pruner) cancelUnwanted(ctx context.Context, number int, change subject.Change, moved bool) (spared []string, _ error) {
	waiting, err := p.store.Triggers.Waiting(ctx, p.repo.ID, number)
	if err != nil {
		return nil, err
	}
	before, err := p.stoppable(ctx, number)
	if err != nil || len(waiting)+len(before) == 0 {
		return nil, err
	}
	live, err := p.prune(ctx, number, change)
	if err != nil {
		return nil, err
	}
	live.Moved = live.Moved || moved
	after, err := p.stoppable(ctx, number)
	if err != nil {
		return nil, err
	}
	for _, session := range after {
		// A session whose trigger arrived after the subject was read must not be judged by that state.
		wasWaiting := slices.ContainsFunc(waiting, func(w record.Waiting) bool { return w.Delivery == session.Delivery })
		if !wasWaiting && !slices.ContainsFunc(before, func(s record.Session) bool { return s.ID == session.ID }) {
			continue
		}
		reason := live.WhyUnwanted(session.LiveTrigger())
		if reason == "" {
			spared = append(spared, session.ID)
			continue
		}
		zerolog.Ctx(ctx).Info().Str("session", session.ID).Str("reason", reason).Msg("cancelling")
		if _, err := p.store.Sessions.Cancel(ctx, session.ID, reason); err != nil {
			return spared, err
		}
	}
	return spared, nil
}

func (p pruner) stoppable(ctx context.Context, number int) ([]record.Session, error) {
	active, err := p.store.Sessions.Active(ctx, p.repo.ID, number)
	return slices.DeleteFunc(active, func(s record.Session) bool { return !s.Cancellable() }), err
}
