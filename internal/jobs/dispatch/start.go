package dispatch

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// start begins a session for each role that the event triggers.
func (v *visit) start(ctx context.Context, event webhook.Event) error {
	if !roles.CanTrigger(event) {
		return nil
	}
	sender, err := v.authorise(ctx, event.Sender)
	if err != nil {
		return err
	}
	// Only somebody who can label other people's issues is told of a refusal. Otherwise any
	// stranger could make Paddock write.
	answerable := event.Label != "" && !event.Sender.Bot && !strings.EqualFold(event.Sender.Login, event.Subject.Author)
	if sender.refusal != "" && !answerable {
		if !sender.self {
			zerolog.Ctx(ctx).Info().Str("reason", sender.refusal).Msg("nothing started")
		}
		return nil
	}

	files, err := rolefiles.Read(ctx, v.repo)
	var set *roles.Set
	if err == nil {
		set, err = files.Over(v.settings.Roles)
	}
	if err != nil {
		if sender.refusal == "" && v.aimsAtARole(event, files) {
			return v.explain(ctx, event.Subject.Number, err)
		}
		return transient(ctx, err)
	}
	// GitHub tells of no change to the roles, so this is where a new role's label is noticed.
	if err := v.store.Repos.Relabel(ctx, event, labelsOf(set).digest()); err != nil {
		return err
	}
	matched := set.Match(event)
	switch {
	case len(matched) == 0:
		return nil
	case sender.refusal != "":
		return v.refuse(ctx, event.Subject.Number, matched[0].Name, sender.refusal)
	}
	return v.beginAll(ctx, event, matched)
}

// beginAll stores every trigger before any session begins, since the first to end would otherwise
// take the label off before the others had seen it.
func (v *visit) beginAll(ctx context.Context, event webhook.Event, matched []roles.Role) error {
	refusal, err := v.pin(ctx, &event)
	if err != nil {
		return err
	}
	if refusal != "" {
		return v.refuse(ctx, event.Subject.Number, matched[0].Name, refusal)
	}
	slots := make([]record.Slot, len(matched))
	for i, role := range matched {
		if slots[i], err = v.addTrigger(ctx, record.Waiting{Trigger: triggerOf(event), Role: role.Name}); err != nil {
			return err
		}
	}
	for i, role := range matched {
		if err := v.begin(ctx, slots[i], role); err != nil {
			return err
		}
	}
	return nil
}

func triggerOf(event webhook.Event) record.Trigger {
	trigger := record.Trigger{
		Delivery: event.Delivery, Installation: event.Installation, Repo: event.Repo, Sender: event.Sender, Subject: event.Subject,
	}
	if event.Label != "" {
		trigger.Labels = []string{event.Label}
	}
	if event.Comment.ID != 0 {
		trigger.Comments = []webhook.Comment{event.Comment}
	}
	return trigger
}

// resume begins the session for triggers that were authorised earlier.
func (v *visit) resume(ctx context.Context, slot record.Slot) error {
	set, err := rolefiles.Load(ctx, v.repo, v.settings.Roles)
	if err != nil {
		if err := v.explain(ctx, slot.Number, err); err != nil {
			return err
		}
		return withdraw(ctx, v.store, slot)
	}
	role, found := set.Get(slot.Role)
	if !found {
		// Disabling a role is the way to do without a hand-off, so only a person's request gets an answer.
		waiting, err := v.store.Triggers.WaitingIn(ctx, slot)
		if slices.ContainsFunc(waiting, func(t record.Trigger) bool { return t.Chain == "" }) {
			err = v.refuse(ctx, slot.Number, slot.Role, "the role has been removed or disabled")
		}
		if err != nil {
			return err
		}
		zerolog.Ctx(ctx).Info().Str("role", slot.Role).Msg("trigger withdrawn: its role is disabled")
		return withdraw(ctx, v.store, slot)
	}
	return v.begin(ctx, slot, role)
}

func withdraw(ctx context.Context, db *store.Store, slot record.Slot) error {
	waiting, err := db.Triggers.WaitingIn(ctx, slot)
	for _, trigger := range waiting {
		err = errors.Join(err, db.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}))
	}
	return err
}

// begin turns the triggers in a slot into a session. They are stored before the subject is looked
// at, so an event that closes it either is seen here or finds something to stop.
func (v *visit) begin(ctx context.Context, slot record.Slot, role roles.Role) error {
	if _, err := v.prune(ctx, slot.Number); err != nil {
		return err
	}
	remaining, err := v.capRounds(ctx, slot)
	if err != nil {
		return err
	}
	if len(remaining) == 0 {
		return nil
	}
	id, err := v.store.Sessions.Begin(ctx, slot, role)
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
