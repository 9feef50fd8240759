package dispatch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	gogithub "github.com/google/go-github/v66/github"
	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

// liveSubject is an issue or pull request as it stands now. Events come late and out of order, so
// only this decides whether a trigger still stands.
type liveSubject struct {
	open   bool
	labels []*gogithub.Label
}

func (s liveSubject) has(label string) bool {
	return slices.ContainsFunc(s.labels, func(l *gogithub.Label) bool { return strings.EqualFold(l.GetName(), label) })
}

// denial says why a trigger no longer stands, or returns "".
func (s liveSubject) denial(trigger record.Trigger) string {
	switch {
	case !s.open:
		return "the " + noun(trigger.Subject) + " was closed"
	case len(trigger.Labels) > 0 && !slices.ContainsFunc(trigger.Labels, s.has):
		return "the label " + trigger.Labels[0] + " was removed"
	}
	return ""
}

func noun(subject webhook.Subject) string {
	if subject.Pull {
		return "pull request"
	}
	return "issue"
}

// prune looks at a subject and withdraws the triggers that no longer stand.
func (v *visit) prune(ctx context.Context, number int) (liveSubject, error) {
	// Read first: a trigger that arrives later may be newer than the view.
	waiting, err := v.Store.Triggers.Waiting(ctx, v.repo.ID, number)
	if err != nil {
		return liveSubject{}, err
	}
	issue, _, err := v.repo.API.Issues.Get(ctx, v.repo.Owner, v.repo.Name, number)
	if err != nil && !github.Gone(err) {
		return liveSubject{}, fmt.Errorf("look up #%d: %w", number, err)
	}
	var live liveSubject
	if err == nil {
		live = liveSubject{open: issue.GetState() == "open", labels: issue.Labels}
	}
	for _, trigger := range waiting {
		if reason := live.denial(trigger.Trigger); reason != "" {
			zerolog.Ctx(ctx).Info().Str("role", trigger.Role).Str("reason", reason).Msg("trigger withdrawn")
			if err := v.Store.Triggers.Withdraw(ctx, trigger); err != nil {
				return live, err
			}
		}
	}
	return live, nil
}

// stop cancels the sessions whose subject is closed or whose label is gone.
func (v *visit) stop(ctx context.Context, event webhook.Event) error {
	number := event.Subject.Number
	waiting, err := v.Store.Triggers.Waiting(ctx, v.repo.ID, number)
	if err != nil {
		return err
	}
	before, err := v.stoppable(ctx, number)
	if err != nil || len(waiting)+len(before) == 0 {
		return err
	}
	live, err := v.prune(ctx, number)
	if err != nil {
		return err
	}
	if event.Kind == webhook.IssueTransferred {
		live.open = false // GitHub answers with the issue in its new home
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
		reason := live.denial(session.LiveTrigger())
		if reason == "" {
			zerolog.Ctx(ctx).Info().Str("session", session.ID).Msg("nothing to cancel: the session's trigger still stands")
			continue
		}
		zerolog.Ctx(ctx).Info().Str("session", session.ID).Str("reason", reason).Msg("cancelling")
		if _, err := v.Store.Sessions.Cancel(ctx, session.ID, reason); err != nil {
			return err
		}
	}
	return nil
}

func (v *visit) stoppable(ctx context.Context, number int) ([]record.Session, error) {
	active, err := v.Store.Sessions.Active(ctx, v.repo.ID, number)
	return slices.DeleteFunc(active, func(s record.Session) bool { return !s.Cancellable() }), err
}
