package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

// queue turns a repository's authorised triggers into sessions.
type queue struct {
	store *store.Store
	repo  *github.Repo
	// added are the triggers that it has left waiting.
	added []record.Waiting
}

// add leaves a trigger waiting, which is withdrawn if GitHub refuses what the job needs.
func (q *queue) add(ctx context.Context, waiting record.Waiting) (record.Slot, error) {
	q.added = append(q.added, waiting)
	return waiting.Slot(), q.store.Triggers.Add(ctx, waiting)
}

// withdrawAdded is for a job that has failed for good. Left waiting, its triggers and their grants would join some later session.
func (q *queue) withdrawAdded(ctx context.Context) (err error) {
	for _, waiting := range q.added {
		err = errors.Join(err, q.store.Triggers.Withdraw(ctx, waiting))
	}
	return err
}

// begin turns the triggers in a slot into a session. They are stored before the subject is read, so a
// concurrent close is never missed: either this read sees it, or its event finds the triggers.
func (q *queue) begin(ctx context.Context, slot record.Slot, role roles.Role) error {
	if _, err := (pruner{q.store, q.repo}).prune(ctx, slot.Number); err != nil {
		return err
	}
	return q.beginPruned(ctx, slot, role)
}

func (q *queue) beginPruned(ctx context.Context, slot record.Slot, role roles.Role) error {
	if err := q.dropUnasked(ctx, slot, role); err != nil {
		return err
	}
	if err := q.dropStopped(ctx, slot); err != nil {
		return err
	}
	remaining, err := q.capRounds(ctx, slot)
	if err != nil {
		return err
	}
	if len(remaining) == 0 {
		return nil
	}
	if taken, err := branchTaken(ctx, q.store, slot); err != nil {
		return err
	} else if taken {
		return q.store.Triggers.FollowUp(ctx, record.Waiting{Trigger: remaining[0], Role: slot.Role})
	}
	q.repo.HandOver(ctx)
	id, err := q.store.Sessions.Begin(ctx, slot, role)
	if err != nil {
		return err
	}
	log := zerolog.Ctx(ctx).With().Str("role", role.Name).Int("number", slot.Number).Logger()
	if id == "" {
		log.Info().Msg("trigger waits for the role's present session")
	} else {
		log.Info().Str("session", id).Msg("session queued")
	}
	return nil
}

// branchTaken reports whether a slot's role is at work on the same branch, from the issue of this pull request or the
// other way round. Of two such sessions, the later could not push.
func branchTaken(ctx context.Context, db *store.Store, slot record.Slot) (bool, error) {
	opener, err := db.Sessions.Opener(ctx, slot.RepoID, slot.Number)
	if err != nil && !errors.Is(err, store.ErrNoSession) {
		return false, err
	}
	sessions, err := db.Sessions.OfIssue(ctx, slot.RepoID, cmp.Or(opener.Issue, slot.Number), maxRecent)
	return slices.ContainsFunc(sessions, func(s record.Session) bool {
		return s.Role.Name == slot.Role && s.Subject.Number != slot.Number && s.State != record.Finished && s.MayPush()
	}), err
}

// dropStopped withdraws the requests in a slot that were made before a stop, and delivered after it.
func (q *queue) dropStopped(ctx context.Context, slot record.Slot) error {
	stops, err := q.store.Triggers.Stops(ctx, slot.RepoID, slot.Number)
	if err != nil || len(stops) == 0 {
		return err
	}
	waiting, err := q.store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return err
	}
	for _, trigger := range waiting {
		i := slices.IndexFunc(stops, func(stop record.Stop) bool { return stop.Overtook(slot.Role, trigger) })
		if i < 0 {
			continue
		}
		zerolog.Ctx(ctx).Info().Str("role", slot.Role).Str("reason", stops[i].Reason()).Msg("trigger withdrawn")
		if err := q.store.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}); err != nil {
			return err
		}
		if trigger.Sender.Bot {
			continue
		}
		key := fmt.Sprintf("stopped-%d-%s", stops[i].Comment.ID, slot.Role)
		cause := stops[i].Reason() + " after that request was made; ask again to start it"
		if err := q.repo.Comments().CreateOnce(ctx, slot.Number, report.Marker(key), report.RefusalNotice(key, slot.Role, cause)); err != nil {
			return err
		}
	}
	return nil
}

// maxRounds is how often one role may run without a person asking for it again.
const maxRounds = 3

// capRounds withdraws the hand-offs and wake-ups in a slot whose role has reached maxRounds, and asks
// for a person instead. It returns the triggers that remain.
func (q *queue) capRounds(ctx context.Context, slot record.Slot) ([]record.Trigger, error) {
	waiting, err := q.store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return nil, err
	}
	var remaining []record.Trigger
	for _, trigger := range waiting {
		rounds, err := q.store.Sessions.Rounds(ctx, trigger.Chain, slot.Role)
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
		if err := q.repo.Comments().CreateOnce(ctx, slot.Number, report.Marker(key), report.RefusalNotice(key, slot.Role, cause)); err != nil {
			return nil, err
		}
		if err := q.store.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}); err != nil {
			return nil, err
		}
	}
	return remaining, nil
}

// dropUnasked withdraws the hand-offs and wake-ups in a slot that would have the role change a person's
// pull request, although nobody asked for a change to it.
func (q *queue) dropUnasked(ctx context.Context, slot record.Slot, role roles.Role) error {
	if !role.Permissions.Allows(tokens.Contents, tokens.Write) {
		return nil
	}
	waiting, err := q.store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return err
	}
	for _, trigger := range waiting {
		if trigger.Chain == "" || !trigger.Subject.Pull {
			continue
		}
		bot, err := q.repo.People().BotLogin(ctx)
		if err != nil {
			return err
		}
		first, err := q.store.Sessions.Get(ctx, trigger.Chain)
		if err != nil && !errors.Is(err, store.ErrNoSession) {
			return err
		}
		if mayFollow(trigger, &first, bot) {
			continue
		}
		zerolog.Ctx(ctx).Info().Str("role", role.Name).Msg("nothing started: nobody asked for a change to this person's pull request")
		if err := q.store.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}); err != nil {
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

func withdraw(ctx context.Context, db *store.Store, slot record.Slot) error {
	waiting, err := db.Triggers.WaitingIn(ctx, slot)
	for _, trigger := range waiting {
		err = errors.Join(err, db.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}))
	}
	return err
}
