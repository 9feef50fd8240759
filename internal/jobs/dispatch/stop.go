package dispatch

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

// prune reads a subject and withdraws the triggers that are no longer wanted. That is for good, so it
// waits for GitHub to show what the triggers and any other changes have said.
func (j *job) prune(ctx context.Context, number int, changes ...subject.Change) (subject.State, error) {
	// The triggers are read first, since one that is newer than the state must not be judged by it.
	waiting, err := j.store.Triggers.Waiting(ctx, j.repo.ID, number)
	if err != nil {
		return subject.State{}, err
	}
	for _, trigger := range waiting {
		changes = append(changes, subject.Requested(trigger.Trigger))
	}
	live, err := subject.ReadAfter(ctx, j.repo, number, changes)
	if err != nil {
		return live, err
	}
	for _, trigger := range waiting {
		if reason := live.WhyUnwanted(trigger.Trigger); reason != "" {
			zerolog.Ctx(ctx).Info().Str("role", trigger.Role).Str("reason", reason).Msg("trigger withdrawn")
			if err := j.store.Triggers.Withdraw(ctx, trigger); err != nil {
				return live, err
			}
		}
	}
	return live, nil
}

// stop cancels the sessions whose subject is closed or whose label is gone.
func (j *job) stop(ctx context.Context, event webhook.Event) error {
	number := event.Subject.Number
	waiting, err := j.store.Triggers.Waiting(ctx, j.repo.ID, number)
	if err != nil {
		return err
	}
	before, err := j.stoppable(ctx, number)
	if err != nil {
		return err
	}
	if len(waiting)+len(before) == 0 {
		return nil
	}
	live, err := j.prune(ctx, number, subject.Withdrawn(event))
	if err != nil {
		return err
	}
	if event.Kind == webhook.IssueTransferred {
		live.Moved = true
	}
	after, err := j.stoppable(ctx, number)
	if err != nil {
		return err
	}
	for _, session := range after {
		// A session whose trigger arrived after the subject was read must not be judged by that state.
		wasWaiting := slices.ContainsFunc(waiting, func(w record.Waiting) bool { return w.Delivery == session.Delivery })
		if !wasWaiting && !slices.ContainsFunc(before, func(s record.Session) bool { return s.ID == session.ID }) {
			continue
		}
		reason := live.WhyUnwanted(session.LiveTrigger())
		if reason == "" {
			zerolog.Ctx(ctx).Info().Str("session", session.ID).Msg("nothing to cancel: the session's trigger still stands")
			continue
		}
		zerolog.Ctx(ctx).Info().Str("session", session.ID).Str("reason", reason).Msg("cancelling")
		if _, err := j.store.Sessions.Cancel(ctx, session.ID, reason); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) stoppable(ctx context.Context, number int) ([]record.Session, error) {
	active, err := j.store.Sessions.Active(ctx, j.repo.ID, number)
	return slices.DeleteFunc(active, func(s record.Session) bool { return !s.Cancellable() }), err
}
