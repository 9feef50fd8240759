package dispatch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// start begins a session for each role that the event triggers.
func (j *job) start(ctx context.Context, event webhook.Event) error {
	if !roles.CanTrigger(event) {
		return nil
	}
	// A person's label seldom comes from a stranger, so what it will need is asked for with the sender's access.
	labelled := event.Label != "" && !event.Sender.Bot
	var reading *rolefiles.Reading
	if labelled {
		reading = rolefiles.Start(ctx, j.repo)
		defer reading.Abandon()
	}
	sender, err := j.authorise(ctx, event.Sender)
	if err != nil {
		return err
	}
	// Only somebody who can label other people's issues is told of a refusal. Otherwise any
	// stranger could make Paddock write.
	answerable := labelled && !strings.EqualFold(event.Sender.Login, event.Subject.Author)
	if sender.refusal != "" && !answerable {
		if !sender.self {
			zerolog.Ctx(ctx).Info().Str("reason", sender.refusal).Msg("nothing started")
		}
		return nil
	}

	if reading == nil {
		reading = rolefiles.Start(ctx, j.repo)
	}
	var glance sync.WaitGroup
	var stands bool
	if labelled && sender.refusal == "" {
		glance.Go(func() { stands = j.stands(ctx, triggerOf(event)) })
	}
	files, err := reading.Finish(ctx)
	glance.Wait()
	var set *roles.Set
	if err == nil {
		set, err = files.Over(j.settings.Roles)
	}
	if err != nil {
		if sender.refusal == "" && j.targetsARole(event, files) {
			return j.reportLoadError(ctx, event.Subject.Number, err)
		}
		return ignoreBrokenRoles(ctx, err)
	}
	// GitHub sends no event when the roles change, so this is where a new role's label is noticed.
	if err := j.store.Repos.Relabel(ctx, event, labelsOf(set).digest()); err != nil {
		return err
	}
	if sender.refusal == "" {
		if err := j.explainForbidden(ctx, event, set); err != nil {
			return err
		}
	}
	matched := set.Match(event)
	switch {
	case len(matched) == 0:
		return j.explainDescription(ctx, event, labelsOf(set))
	case sender.refusal != "":
		return j.refuse(ctx, event.Subject.Number, matched[0].Name, sender.refusal)
	}
	if err := j.beginAll(ctx, event, matched, stands); err != nil || !labelled {
		return err
	}
	// The glance came before the triggers were stored, so it and a close's own event may both have missed that close.
	_, err = j.cancelUnwanted(ctx, event.Subject.Number, subject.Requested(triggerOf(event)), false)
	return err
}

// stands reports whether GitHub shows, at a glance, that a trigger is still wanted.
func (j *job) stands(ctx context.Context, trigger record.Trigger) bool {
	state, err := subject.Read(ctx, j.repo, trigger.Subject.Number)
	return err == nil && state.WhyUnwanted(trigger) == ""
}

// beginAll stores every trigger before any session begins, since the first to end would otherwise
// take the label off before the others had seen it. stands says that the event's triggers need no pruning.
func (j *job) beginAll(ctx context.Context, event webhook.Event, matched []roles.Role, stands bool) error {
	slots := make([]record.Slot, len(matched))
	for i, role := range matched {
		var err error
		if slots[i], err = j.addTrigger(ctx, record.Waiting{Trigger: triggerOf(event), Role: role.Name}); err != nil {
			return err
		}
	}
	waiting, err := j.store.Triggers.Waiting(ctx, j.repo.ID, event.Subject.Number)
	if err != nil {
		return err
	}
	begin := j.begin
	if stands && !slices.ContainsFunc(waiting, func(w record.Waiting) bool { return w.Delivery != event.Delivery }) {
		begin = j.beginPruned
	}
	for i, role := range matched {
		if err := begin(ctx, slots[i], role); err != nil {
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
	return trigger
}

// resume begins the session for triggers that were authorised earlier.
func (j *job) resume(ctx context.Context, slot record.Slot) error {
	set, err := rolefiles.Load(ctx, j.repo, j.settings.Roles)
	if err != nil {
		if err := j.reportLoadError(ctx, slot.Number, err); err != nil {
			return err
		}
		return withdraw(ctx, j.store, slot)
	}
	if forbidden, found := set.Forbids(slot.Role); found {
		return j.withdrawForbidden(ctx, slot, forbidden)
	}
	role, found := set.Get(slot.Role)
	if !found {
		// Disabling a role is the way to do without a hand-off, so only a person's request gets an answer.
		waiting, err := j.store.Triggers.WaitingIn(ctx, slot)
		if slices.ContainsFunc(waiting, func(t record.Trigger) bool { return t.Chain == "" }) {
			err = j.refuse(ctx, slot.Number, slot.Role, "the role has been removed or disabled")
		}
		if err != nil {
			return err
		}
		zerolog.Ctx(ctx).Info().Str("role", slot.Role).Msg("trigger withdrawn: its role is disabled")
		return withdraw(ctx, j.store, slot)
	}
	return j.begin(ctx, slot, role)
}

func withdraw(ctx context.Context, db *store.Store, slot record.Slot) error {
	waiting, err := db.Triggers.WaitingIn(ctx, slot)
	for _, trigger := range waiting {
		err = errors.Join(err, db.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}))
	}
	return err
}

// begin turns the triggers in a slot into a session. They are stored before the subject is read, so a
// concurrent close is never missed: either this read sees it, or its event finds the triggers.
func (j *job) begin(ctx context.Context, slot record.Slot, role roles.Role) error {
	if _, err := j.prune(ctx, slot.Number); err != nil {
		return err
	}
	return j.beginPruned(ctx, slot, role)
}

func (j *job) beginPruned(ctx context.Context, slot record.Slot, role roles.Role) error {
	if err := j.dropUnasked(ctx, slot, role); err != nil {
		return err
	}
	if err := j.dropStopped(ctx, slot); err != nil {
		return err
	}
	remaining, err := j.capRounds(ctx, slot)
	if err != nil {
		return err
	}
	if len(remaining) == 0 {
		return nil
	}
	j.repo.HandOver(ctx)
	id, err := j.store.Sessions.Begin(ctx, slot, role)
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
