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
	in := &inbox{job: j, event: event, held: held}
	if err := in.read(ctx); err != nil {
		return err
	}
	if err := in.take(ctx); err != nil || in.halted {
		return err
	}
	// The triggers are stored by now, so a review that also mentions Paddock makes one session.
	if in.requestsChanges() && held == "" {
		if err := in.wakeOpener(ctx); err != nil {
			return err
		}
	}
	for _, role := range in.asked {
		if err := j.queue.begin(ctx, record.Slot{RepoID: event.Repo.ID, Number: event.Subject.Number, Role: role.Name}, role); err != nil {
			return err
		}
	}
	return nil
}

// inbox has the messages that an authorised sender's event brings. Only the first, the event's own, gets
// a reaction or a notice here.
type inbox struct {
	job      *job
	event    webhook.Event
	held     string
	messages []message
	// review is the one that the messages are a part of, if they were just submitted.
	review webhook.Review
	// opener is the session that opened the subject, and is zero if none did.
	opener record.Session
	// asked are the roles for which a trigger has been stored.
	asked []roles.Role
	// halted says that one of the messages says stop, so that none starts anything.
	halted bool
}

// request is a message and the roles that it is for.
type request struct {
	*message
	roles []roles.Role
}

// take stores a trigger for each message that is for a role, or says why it does not.
func (in *inbox) take(ctx context.Context) error {
	set, err := in.loadRoles(ctx)
	if err != nil || set == nil {
		return err
	}
	for i := range in.messages {
		in.halted = in.halted || in.saysStop(&in.messages[i], set)
	}
	if own := &in.messages[0]; in.saysStop(own, set) {
		return in.halt(ctx, own, own.commanded(set))
	} else if in.halted { // The part that says so has an event of its own.
		return nil
	}
	in.markRemarks(set)
	requests, err := in.requests(ctx, set)
	if err != nil || len(requests) == 0 {
		return err
	}
	refusal, err := in.checkSubject(ctx, requests[0].delivery)
	if err != nil {
		return err
	}
	if refusal != "" {
		return in.refuse(ctx, requests[0], refusal)
	}
	in.acknowledge(ctx, requests[0].message)
	return in.store(ctx, requests)
}

// requests returns the messages that are for a role which may run, and answers those that are for Paddock and for no such role.
func (in *inbox) requests(ctx context.Context, set *roles.Set) (requests []request, err error) {
	sessions, err := in.job.recentOn(ctx, in.event.Subject.Number)
	if err != nil {
		return nil, err
	}
	for i := range in.messages {
		m := &in.messages[i]
		r := request{m, m.commanded(set)}
		if len(r.roles) == 0 {
			r.roles = sessions.route(set, in.event, m, in.opener.Role.Name)
		}
		if len(r.roles) == 0 && !m.addressed() {
			continue
		}
		if refusal := in.whyNot(m, r.roles); refusal != "" {
			err = in.refuse(ctx, r, refusal)
			r.roles = nil
		} else {
			r.roles, err = in.permitted(ctx, r, set)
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

// acknowledge reacts to a message. The request matters more than that, so a failure does not hold it up.
func (in *inbox) acknowledge(ctx context.Context, m *message) {
	if !in.answerable(m) {
		return
	}
	if err := in.job.repo.Acknowledge(ctx, m.Comment); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("a comment got no reaction")
	}
}

// loadRoles returns nil if there is nothing more to do.
func (in *inbox) loadRoles(ctx context.Context) (*roles.Set, error) {
	j, own := in.job, &in.messages[0]
	if in.event.Edit() && saysTheSame(in.event.FormerBody, own.Body) {
		return nil, nil
	}
	files, err := rolefiles.Read(ctx, j.repo)
	var set *roles.Set
	if err == nil {
		set, err = files.Over(j.settings.Roles)
	}
	switch {
	case in.held != "": // The repository's file may ask for what only its former name was allowed.
		return cmp.Or(set, j.settings.Roles), nil // The hold is the reason to give.
	case err == nil:
		return set, j.store.Repos.Relabel(ctx, in.event, labelsOf(set).digest())
	case in.saysStop(own, j.settings.Roles): // A broken file must not keep an agent running.
		return j.settings.Roles, nil
	case in.answerable(own) && (own.addressed() || len(own.commanded(j.settings.Roles)) > 0 || own.hasCommandOf(searchable(files))):
		return nil, in.noticeTo(own).reportLoadError(ctx, in.event.Subject.Number, err)
	default:
		return nil, ignoreBrokenRoles(ctx, err)
	}
}

// whyNot says why a message that is meant for Paddock starts nothing, or returns "".
func (in *inbox) whyNot(m *message, matched []roles.Role) string {
	switch {
	case in.held != "":
		return in.held
	case m.unreadable:
		return "that comment is too large or too full of markup to read; ask again in a simpler one"
	case len(matched) == 0:
		return `no role here takes mentions. Use a role's label or command, or add "mention: true" to a role's triggers in ` + roles.FilePaths()[0]
	case in.event.Edit():
		return "an edit is not passed on to an agent; say it in a new comment"
	}
	return ""
}

// permitted returns those of a request's roles that the operator's rules allow, and explains the others.
func (in *inbox) permitted(ctx context.Context, r request, set *roles.Set) (allowed []roles.Role, err error) {
	for _, role := range r.roles {
		if forbidden, found := set.Forbids(role.Name); !found {
			allowed = append(allowed, role)
		} else if in.answerable(r.message) {
			err = errors.Join(err, in.noticeTo(r.message).refuseForbidden(ctx, in.event.Subject.Number, forbidden, true))
		}
	}
	return allowed, err
}

// checkSubject says why nothing may start on the event's subject, or returns "".
func (in *inbox) checkSubject(ctx context.Context, delivery string) (refusal string, err error) {
	j, number := in.job, in.event.Subject.Number
	live, err := subject.ReadAfter(ctx, j.repo, number, []subject.Change{subject.Requested(triggerOf(in.event))})
	if err != nil {
		return "", err
	}
	if !live.Open {
		return "the " + subject.Noun(in.event.Subject) + " is closed; reopen it or open a new issue, and ask again", nil
	}
	return pin(ctx, j, &in.event, delivery)
}

func (in *inbox) store(ctx context.Context, requests []request) error {
	trigger := triggerOf(in.event)
	if in.opener.ID != "" {
		trigger.Origin = in.opener.Follow("", trigger.Subject).Origin
	}
	for _, r := range requests {
		trigger.Delivery, trigger.Comments = r.delivery, []webhook.Comment{r.Comment}
		for _, role := range r.roles {
			if _, err := in.job.queue.add(ctx, record.Waiting{Trigger: trigger, Role: role.Name}); err != nil {
				return err
			}
			if !slices.ContainsFunc(in.asked, func(asked roles.Role) bool { return asked.Name == role.Name }) {
				in.asked = append(in.asked, role)
			}
		}
	}
	return nil
}

// answerable reports whether Paddock writes in answer to a message. It never does to a bot's, which could answer back.
func (in *inbox) answerable(m *message) bool {
	return m == &in.messages[0] && !m.quiet && !in.event.Sender.Bot
}

func (in *inbox) refuse(ctx context.Context, r request, cause string) error {
	if !in.answerable(r.message) {
		zerolog.Ctx(ctx).Info().Str("reason", cause).Msg("nothing started")
		return nil
	}
	notices, role := in.noticeTo(r.message), ""
	switch {
	case len(r.roles) == 0 && !r.mention:
		notices.delivery = fmt.Sprint("thread-", r.Thread) // People may go on talking in it.
	case len(r.roles) > 0:
		role = r.roles[0].Name
	}
	return notices.refuse(ctx, in.event.Subject.Number, role, cause)
}

// noticeTo returns notices that go to where a message was written. All its edits get one.
func (in *inbox) noticeTo(m *message) notices {
	n := in.job.notices
	n.thread = m.Thread
	if in.event.Edit() {
		n.delivery = fmt.Sprintf("edit-%s%d", m.Kind, m.ID)
	}
	return n
}
