package dispatch

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// dropUnasked withdraws the hand-offs and wake-ups in a slot that would have the role change a person's
// pull request, although nobody asked for a change to it.
func (j *job) dropUnasked(ctx context.Context, slot record.Slot, role roles.Role) error {
	if !role.Permissions.Allows(tokens.Contents, tokens.Write) {
		return nil
	}
	waiting, err := j.store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return err
	}
	for _, trigger := range waiting {
		if trigger.Chain == "" || !trigger.Subject.Pull {
			continue
		}
		bot, err := j.repo.Login(ctx)
		if err != nil {
			return err
		}
		first, err := j.store.Sessions.Get(ctx, trigger.Chain)
		if err != nil && !errors.Is(err, store.ErrNoSession) {
			return err
		}
		if mayFollow(trigger, &first, bot) {
			continue
		}
		zerolog.Ctx(ctx).Info().Str("role", role.Name).Msg("nothing started: nobody asked for a change to this person's pull request")
		if err := j.store.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}); err != nil {
			return err
		}
	}
	return nil
}

// mayFollow reports whether a role that can push may continue a chain on a pull request. first is the
// session that a person asked for. On a fork's code no role can push, so any may follow.
func mayFollow(trigger record.Trigger, first *record.Session, bot string) bool {
	if trigger.Subject.Author == bot {
		return true
	}
	number := trigger.Subject.Number
	askedHere := first.Subject.Number == number || first.Outputs.Pull.ID == int64(number)
	return askedHere && (first.MayPush() || first.Run.Checkout.Fork)
}
