package dispatch

import (
	"context"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

// maxRounds is how often one role may run without a person asking for it again.
const maxRounds = 3

// capRounds withdraws the hand-offs and wake-ups in a slot whose role has reached maxRounds, and asks
// for a person instead. It returns the triggers that remain.
func (j *job) capRounds(ctx context.Context, slot record.Slot) ([]record.Trigger, error) {
	waiting, err := j.store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return nil, err
	}
	var remaining []record.Trigger
	for _, trigger := range waiting {
		rounds, err := j.store.Sessions.Rounds(ctx, trigger.Chain, slot.Role)
		if err != nil {
			return nil, err
		}
		if rounds < maxRounds {
			remaining = append(remaining, trigger)
			continue
		}
		zerolog.Ctx(ctx).Info().Str("role", slot.Role).Msg("nothing started: the role has had its rounds")
		key := "rounds-" + trigger.Chain + "-" + slot.Role
		cause := fmt.Sprintf("it has had %d rounds on this, and now needs a person. Look at where the work stands; "+
			"starting the role yourself gives it %[1]d more", maxRounds)
		if err := j.repo.CommentOnce(ctx, slot.Number, report.Marker(key), report.RefusalNotice(key, slot.Role, cause)); err != nil {
			return nil, err
		}
		if err := j.store.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}); err != nil {
			return nil, err
		}
	}
	return remaining, nil
}
