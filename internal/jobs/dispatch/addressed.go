package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// hear acts on a comment, an inline comment or a review. held, if set, is why nothing may start.
func hear(ctx context.Context, j *job, event webhook.Event, held string) error {
	sender, err := j.senders.authorise(ctx, event.Sender)
	if err != nil {
		return err
	}
	if sender.refusal != "" {
		if !sender.self {
			zerolog.Ctx(ctx).Info().Str("reason", sender.refusal).Msg("nothing started")
		}
		return nil
	}
	in := &inbox{event: event}
	if err := in.read(ctx, j); err != nil {
		return err
	}
	return listener{j, in, held}.act(ctx)
}

// listener stores a trigger for each message of an inbox that is for a role, or says why it does not.
type listener struct {
	*job
	in   *inbox
	held string
}

// request is a message and the roles that it is for.
type request struct {
	*message
	roles []roles.Role
}

func (l listener) act(ctx context.Context) error {
	in, number := l.in, l.in.event.Subject.Number
	set, err := l.usableRoles(ctx)
	var asked []roles.Role
	switch own := &in.messages[0]; {
	case err != nil:
		return err
	case set == nil:
	case own.saysStop(set):
		return halter{l.job, &in.opener}.halt(ctx, number, own, own.commanded(set))
	case in.saysStop(set): // The part that says so has an event of its own.
		return nil
	default:
		if asked, err = l.take(ctx, set); err != nil {
			return err
		}
	}
	// The triggers are stored by now, so a review that also mentions Paddock makes one session.
	if in.requestsChanges() && l.held == "" {
		if err := (waker{l.job}).changesRequested(ctx, in); err != nil {
			return err
		}
	}
	for _, role := range asked {
		if err := l.queue.begin(ctx, record.Slot{RepoID: l.repo.ID, Number: number, Role: role.Name}, role); err != nil {
			return err
		}
	}
	return nil
}

// take returns the roles for which it has stored a trigger.
func (l listener) take(ctx context.Context, set *roles.Set) ([]roles.Role, error) {
	l.in.markRemarks(set)
	requests, err := l.requests(ctx, set)
	if err != nil || len(requests) == 0 {
		return nil, err
	}
	refusal, err := l.checkSubject(ctx, requests[0].delivery)
	if err != nil {
		return nil, err
	}
	if refusal != "" {
		return nil, l.refuse(ctx, requests[0], refusal)
	}
	l.notices.acknowledge(ctx, requests[0].message)
	return l.addTriggers(ctx, requests)
}

// requests returns the messages that are for a role which may run, and answers those that are for Paddock and for no such role.
func (l listener) requests(ctx context.Context, set *roles.Set) (requests []request, err error) {
	sessions, err := l.recentAround(ctx, l.in.event.Subject.Number, &l.in.opener)
	if err != nil {
		return nil, err
	}
	for i := range l.in.messages {
		m := &l.in.messages[i]
		r := request{m, m.commanded(set)}
		if len(r.roles) == 0 {
			r.roles = sessions.route(set, l.in.event, m, l.in.opener.Role.Name)
		}
		if len(r.roles) == 0 && !m.addressed() {
			continue
		}
		if refusal := cmp.Or(l.whyNot(m, r.roles), sessions.whyElsewhere(l.in.event.Subject.Number, r)); refusal != "" {
			err = l.refuse(ctx, r, refusal)
			r.roles = nil
		} else {
			r.roles, err = l.permitted(ctx, r, set)
		}
		if err != nil {
			return nil, err
		}
		if len(r.roles) > 0 {
			requests = append(requests, r)
		}
	}
	return requests, nil
}

// usableRoles returns nil if there is nothing more to do.
func (l listener) usableRoles(ctx context.Context) (*roles.Set, error) {
	own := &l.in.messages[0]
	if own.edited && saysTheSame(l.in.event.FormerBody, own.Body) {
		return nil, nil
	}
	files, err := rolefiles.Read(ctx, l.repo)
	var set *roles.Set
	if err == nil {
		set, err = files.Over(l.settings.Roles)
	}
	switch {
	case l.held != "": // The repository's file may ask for what only its former name was allowed.
		return cmp.Or(set, l.settings.Roles), nil // The hold is the reason to give.
	case err == nil:
		return set, l.store.Repos.Relabel(ctx, l.in.event, labelsOf(set).digest())
	case own.saysStop(l.settings.Roles): // A broken file must not keep an agent running.
		return l.settings.Roles, nil
	case own.answerable() && (own.addressed() || len(own.commanded(l.settings.Roles)) > 0 || own.hasCommandOf(searchable(files))):
		return nil, l.notices.to(own).reportLoadError(ctx, l.in.event.Subject.Number, err)
	default:
		return nil, ignoreBrokenRoles(ctx, err)
	}
}

// whyNot says why a message that is meant for Paddock starts nothing, or returns "".
func (l listener) whyNot(m *message, matched []roles.Role) string {
	switch {
	case l.held != "":
		return l.held
	case m.unreadable:
		return "that comment is too large or too full of markup to read; ask again in a simpler one"
	case len(matched) == 0:
		return `no role here takes mentions. Use a role's label or command, or add "mention: true" to a role's triggers in ` + roles.FilePaths()[0]
	case m.edited:
		return "an edit is not passed on to an agent; say it in a new comment"
	}
	return ""
}

// permitted returns those of a request's roles that the operator's rules allow, and explains the others.
func (l listener) permitted(ctx context.Context, r request, set *roles.Set) (allowed []roles.Role, err error) {
	for _, role := range r.roles {
		if forbidden, found := set.Forbids(role.Name); !found {
			allowed = append(allowed, role)
		} else if r.answerable() {
			err = errors.Join(err, l.notices.to(r.message).refuseForbidden(ctx, l.in.event.Subject.Number, forbidden, true))
		}
	}
	return allowed, err
}

// checkSubject says why nothing may start on the event's subject, or returns "".
func (l listener) checkSubject(ctx context.Context, delivery string) (refusal string, err error) {
	number := l.in.event.Subject.Number
	live, err := subject.ReadAfter(ctx, l.repo, number, []subject.Change{subject.Requested(triggerOf(l.in.event))})
	if err != nil {
		return "", err
	}
	if !live.Open {
		return "the " + subject.Noun(l.in.event.Subject) + " is closed; reopen it or open a new issue, and ask again", nil
	}
	return pin(ctx, l.job, &l.in.event, delivery)
}

func (l listener) addTriggers(ctx context.Context, requests []request) (asked []roles.Role, _ error) {
	trigger := triggerOf(l.in.event)
	if l.in.opener.ID != "" {
		trigger.Origin = l.in.opener.Follow("", trigger.Subject).Origin
	}
	for _, r := range requests {
		trigger.Delivery, trigger.Comments = r.delivery, []webhook.Comment{r.Comment}
		for _, role := range r.roles {
			if _, err := l.queue.add(ctx, record.Waiting{Trigger: trigger, Role: role.Name}); err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(asked, func(other roles.Role) bool { return other.Name == role.Name }) {
				asked = append(asked, role)
			}
		}
	}
	return asked, nil
}

func (l listener) refuse(ctx context.Context, r request, cause string) error {
	if !r.answerable() {
		zerolog.Ctx(ctx).Info().Str("reason", cause).Msg("nothing started")
		return nil
	}
	notices, role := l.notices.to(r.message), ""
	switch {
	case len(r.roles) == 0 && !r.mention:
		notices.delivery = fmt.Sprint("thread-", r.Thread) // People may go on talking in it.
	case len(r.roles) > 0:
		role = r.roles[0].Name
	}
	return notices.refuse(ctx, l.in.event.Subject.Number, role, cause)
}
