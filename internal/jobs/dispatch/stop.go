package dispatch

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

// prune looks at a subject and withdraws the triggers that no longer stand.
func (v *visit) prune(ctx context.Context, number int) (subject.State, error) {
	// Read first: a trigger that arrives later may be newer than the view.
	waiting, err := v.store.Triggers.Waiting(ctx, v.repo.ID, number)
	if err != nil {
		return subject.State{}, err
	}
	live, err := subject.Read(ctx, v.repo, number)
	if err != nil {
		return live, err
	}
	for _, trigger := range waiting {
		if reason := live.WhyUnwanted(trigger.Trigger); reason != "" {
			zerolog.Ctx(ctx).Info().Str("role", trigger.Role).Str("reason", reason).Msg("trigger withdrawn")
			if err := v.store.Triggers.Withdraw(ctx, trigger); err != nil {
				return live, err
			}
		}
	}
	return live, nil
}

// stop cancels the sessions whose subject is closed or whose label is gone.
func (v *visit) stop(ctx context.Context, event webhook.Event) error {
	number := event.Subject.Number
	waiting, err := v.store.Triggers.Waiting(ctx, v.repo.ID, number)
	if err != nil {
		return err
	}
	before, err := v.stoppable(ctx, number)
	if err != nil {
		return err
	}
	if len(waiting)+len(before) == 0 {
		return nil
	}
	live, err := v.prune(ctx, number)
	if err != nil {
		return err
	}
	if event.Kind == webhook.IssueTransferred {
		live.Moved = true
	}
	after, err := v.stoppable(ctx, number)
	if err != nil {
		return err
	}
	for _, session := range after {
		// Only a trigger that is older than the view can be judged by it.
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
		if _, err := v.store.Sessions.Cancel(ctx, session.ID, reason); err != nil {
			return err
		}
	}
	return nil
}

func (v *visit) stoppable(ctx context.Context, number int) ([]record.Session, error) {
	active, err := v.store.Sessions.Active(ctx, v.repo.ID, number)
	return slices.DeleteFunc(active, func(s record.Session) bool { return !s.Cancellable() }), err
}
