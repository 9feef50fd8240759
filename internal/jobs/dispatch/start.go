package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// starter finds the roles that a label or an event is for, and says why if none may start.
type starter struct{ *job }

// start begins a session for each role that the event triggers.
func (s starter) start(ctx context.Context, event webhook.Event) error {
	if !roles.CanTrigger(event) {
		return nil
	}
	// A person's label seldom comes from a stranger, so what it will need is asked for with the sender's access.
	labelled := event.Label != "" && !event.Sender.Bot
	var reading *rolefiles.Reading
	if labelled {
		reading = rolefiles.Start(ctx, s.repo)
		defer reading.Abandon()
	}
	sender, err := s.senders.authorise(ctx, event.Sender)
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
		reading = rolefiles.Start(ctx, s.repo)
	}
	var glance sync.WaitGroup
	var stands bool
	if labelled && sender.refusal == "" {
		glance.Go(func() { stands = s.stands(ctx, triggerOf(event)) })
	}
	files, err := reading.Finish(ctx)
	glance.Wait()
	var set *roles.Set
	if err == nil {
		set, err = files.Over(s.settings.Roles)
	}
	if err != nil {
		if sender.refusal == "" && s.targetsARole(event, files) {
			return s.notices.reportLoadError(ctx, event.Subject.Number, err)
		}
		return ignoreBrokenRoles(ctx, err)
	}
	// GitHub sends no event when the roles change, so this is where a new role's label is noticed.
	if err := s.store.Repos.Relabel(ctx, event, labelsOf(set).digest()); err != nil {
		return err
	}
	if sender.refusal == "" {
		if err := s.explainForbidden(ctx, event, set); err != nil {
			return err
		}
	}
	matched := set.Match(event)
	switch {
	case len(matched) == 0:
		return s.explainDescription(ctx, event, labelsOf(set))
	case sender.refusal != "":
		return s.notices.refuse(ctx, event.Subject.Number, matched[0].Name, sender.refusal)
	}
	if err := s.beginAll(ctx, event, matched, stands); err != nil || !labelled {
		return err
	}
	// The glance came before the triggers were stored, so it and a close's own event may both have missed that close.
	_, err = s.pruner.cancelUnwanted(ctx, event.Subject.Number, subject.Requested(triggerOf(event)), false)
	return err
}

// stands reports whether GitHub shows, at a glance, that a trigger is still wanted.
func (s starter) stands(ctx context.Context, trigger record.Trigger) bool {
	state, err := subject.Read(ctx, s.repo, trigger.Subject.Number)
	return err == nil && state.WhyUnwanted(trigger) == ""
}

// beginAll stores every trigger before any session begins, since the first to end would otherwise
// take the label off before the others had seen it. stands says that the event's triggers need no pruning.
func (s starter) beginAll(ctx context.Context, event webhook.Event, matched []roles.Role, stands bool) error {
	slots := make([]record.Slot, len(matched))
	for i, role := range matched {
		var err error
		if slots[i], err = s.queue.add(ctx, record.Waiting{Trigger: triggerOf(event), Role: role.Name}); err != nil {
			return err
		}
	}
	waiting, err := s.store.Triggers.Waiting(ctx, s.repo.ID, event.Subject.Number)
	if err != nil {
		return err
	}
	begin := s.queue.begin
	if stands && !slices.ContainsFunc(waiting, func(w record.Waiting) bool { return w.Delivery != event.Delivery }) {
		begin = s.queue.beginPruned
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
func (s starter) resume(ctx context.Context, slot record.Slot) error {
	set, err := s.loadRoles(ctx)
	if err != nil {
		if err := s.notices.reportLoadError(ctx, slot.Number, err); err != nil {
			return err
		}
		return withdraw(ctx, s.store, slot)
	}
	if forbidden, found := set.Forbids(slot.Role); found {
		return s.withdrawForbidden(ctx, slot, forbidden)
	}
	role, found := set.Get(slot.Role)
	if !found {
		// Disabling a role is the way to do without a hand-off, so only a person's request gets an answer.
		waiting, err := s.store.Triggers.WaitingIn(ctx, slot)
		if slices.ContainsFunc(waiting, func(t record.Trigger) bool { return t.Chain == "" }) {
			err = s.notices.refuse(ctx, slot.Number, slot.Role, "the role has been removed or disabled")
		}
		if err != nil {
			return err
		}
		zerolog.Ctx(ctx).Info().Str("role", slot.Role).Msg("trigger withdrawn: its role is disabled")
		return withdraw(ctx, s.store, slot)
	}
	return s.queue.begin(ctx, slot, role)
}

// explainForbidden answers an event for each role that it would have started, but for the operator's rules.
func (s starter) explainForbidden(ctx context.Context, event webhook.Event, set *roles.Set) error {
	for _, forbidden := range set.Forbidden() {
		if trigger, matched := forbidden.Role.Trigger(event); matched {
			if err := s.notices.refuseForbidden(ctx, event.Subject.Number, forbidden, trigger.Event == ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// withdrawForbidden answers the triggers in a slot, and drops them.
func (s starter) withdrawForbidden(ctx context.Context, slot record.Slot, forbidden roles.Forbidden) error {
	waiting, err := s.store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return err
	}
	asked := slices.ContainsFunc(waiting, func(t record.Trigger) bool { return t.Chain == "" })
	if err := s.notices.refuseForbidden(ctx, slot.Number, forbidden, asked); err != nil {
		return err
	}
	return withdraw(ctx, s.store, slot)
}

// explainDescription answers a person who mentions Paddock in a new issue or pull request, unless a label
// starts a role on it.
func (s starter) explainDescription(ctx context.Context, event webhook.Event, labels triggerLabels) error {
	if event.Kind != webhook.IssueOpened && event.Kind != webhook.PullOpened || event.Sender.Bot {
		return nil
	}
	bot, err := s.repo.People().BotLogin(ctx)
	if err != nil || !newMessage(webhook.Comment{Body: event.Subject.Body}, "", bot).mention {
		return err
	}
	live, err := subject.ReadAfter(ctx, s.repo, event.Subject.Number, []subject.Change{subject.Requested(triggerOf(event))})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(labels, func(l github.Label) bool { return record.Trigger{Labels: live.Labels}.HasLabel(l.Name) }) {
		return nil
	}
	return s.notices.refuse(ctx, event.Subject.Number, "", "a mention in a description starts nothing; ask in a comment, or add a role's label")
}

// targetsARole guesses whether an event was meant to start something, when a broken file hides the
// roles. It keeps that file from being reported on every label in the repository.
func (s starter) targetsARole(event webhook.Event, files rolefiles.Files) bool {
	if len(s.settings.Roles.Match(event)) > 0 {
		return true
	}
	word := strings.ToLower(cmp.Or(event.Label, string(event.Kind)))
	return strings.Contains(word, "paddock") || strings.Contains(searchable(files), word)
}

// searchable returns the text of roles files in lower case. Dropping NULs does for UTF-16.
func searchable(files rolefiles.Files) string {
	return string(bytes.ToLower(bytes.ReplaceAll(slices.Concat(files.Organisation.Data, files.Repository.Data), []byte{0}, nil)))
}

// explainHold answers somebody whose event would have started a role, had the repository not been held.
func (s starter) explainHold(ctx context.Context, event webhook.Event, reason string) error {
	if _, written := event.Message(); written {
		return hear(ctx, s.job, event, reason)
	}
	if !roles.CanTrigger(event) {
		return nil
	}
	if sender, err := s.senders.authorise(ctx, event.Sender); err != nil || sender.refusal != "" {
		return err
	}
	set, err := s.loadRoles(ctx)
	if err != nil {
		set = s.settings.Roles // The repository's file may ask for what only its former name was allowed.
	}
	matched := set.Match(event)
	if len(matched) == 0 {
		return nil
	}
	return s.notices.refuse(ctx, event.Subject.Number, matched[0].Name, reason)
}
