package dispatch

import (
	"context"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// explainForbidden answers an event for each role that it would have started, but for the operator's rules.
func (j *job) explainForbidden(ctx context.Context, event webhook.Event, set *roles.Set) error {
	for _, forbidden := range set.Forbidden() {
		if trigger, matched := forbidden.Role.Trigger(event); matched {
			if err := j.refuseForbidden(ctx, event.Subject.Number, forbidden, trigger.Event == ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// withdrawForbidden answers the triggers in a slot, and drops them.
func (j *job) withdrawForbidden(ctx context.Context, slot record.Slot, forbidden roles.Forbidden) error {
	waiting, err := j.store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return err
	}
	asked := slices.ContainsFunc(waiting, func(t record.Trigger) bool { return t.Chain == "" })
	if err := j.refuseForbidden(ctx, slot.Number, forbidden, asked); err != nil {
		return err
	}
	return withdraw(ctx, j.store, slot)
}

// refuseForbidden answers each time that a person asked. What starts a role by itself, such as a push or
// a hand-off, is answered once on a subject.
func (j *job) refuseForbidden(ctx context.Context, number int, forbidden roles.Forbidden, asked bool) error {
	zerolog.Ctx(ctx).Info().Str("reason", forbidden.Reason()).Msg("nothing started")
	key := "forbidden-" + forbidden.Role.Name
	if asked {
		key += "-" + j.delivery
	}
	cause := "it " + forbidden.Problem.Cause + "; " + forbidden.Problem.Suggestion
	return j.repo.AnswerOnce(ctx, number, j.thread, report.Marker(key), report.RefusalNotice(key, forbidden.Role.Name, cause))
}
