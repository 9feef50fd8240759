package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// maxFeedback bounds the text of one review or one list of failures. The role's tools have the rest.
const maxFeedback = 96 << 10

// bounded keeps the pieces that fit. None is cut or joined to another, either of which could expose
// what its Markdown hides.
func bounded(pieces []record.Feedback) (kept []record.Feedback) {
	room := maxFeedback
	for _, piece := range pieces {
		if size := len(piece.About) + len(piece.Title) + len(piece.Text); size <= room {
			kept, room = append(kept, piece), room-size
		}
	}
	if left := len(pieces) - len(kept); left > 0 {
		kept = append(kept, record.Feedback{About: "what is missing here", Title: fmt.Sprintf("%d more, left out for lack of room", left)})
	}
	return kept
}

// wakeUp is feedback on a pull request, for the role that opened it.
type wakeUp struct {
	// delivery is the same for the same feedback, which then wakes the role once.
	delivery string
	sender   webhook.Account
	subject  webhook.Subject
	feedback []record.Feedback
}

// waker starts the role that opened a pull request, when something has happened to that.
type waker struct{ *job }

// wake starts the role that opened a pull request, if Paddock did and that role asks for it. fetch
// returns the feedback, or nil if there is none.
func (w waker) wake(ctx context.Context, event webhook.Event, pull int, on roles.Wake, fetch func(opener record.Session) (*wakeUp, error)) error {
	opener, err := w.store.Sessions.Opener(ctx, event.Repo.ID, pull)
	if errors.Is(err, store.ErrNoSession) {
		return nil
	}
	if err != nil {
		return err
	}
	set, err := w.loadRoles(ctx)
	if err != nil && personsRequest(event) {
		return w.notices.reportLoadError(ctx, pull, err)
	}
	if err != nil {
		return ignoreBrokenRoles(ctx, err)
	}
	role, found := set.Get(opener.Role.Name)
	forbidden, isForbidden := set.Forbids(opener.Role.Name)
	if isForbidden {
		role, found = forbidden.Role, true
	}
	if !found || !slices.Contains(role.Wake, on) {
		zerolog.Ctx(ctx).Info().Str("role", opener.Role.Name).Msg("nothing started: the role does not wake on " + string(on))
		return nil
	}
	wakeup, err := fetch(opener)
	if err != nil {
		return err
	}
	if wakeup == nil {
		return nil
	}
	sender, err := w.senders.authorise(ctx, wakeup.sender)
	if err != nil {
		return err
	}
	// Paddock is the sender of what a schedule or the operator started, and so of what follows from that.
	if sender.refusal != "" && (!sender.self || wakeup.sender != opener.Sender) {
		zerolog.Ctx(ctx).Info().Str("reason", sender.refusal).Msg("nothing started")
		return nil
	}
	if isForbidden {
		return w.notices.refuseForbidden(ctx, pull, forbidden, false)
	}
	trigger := opener.Follow(wakeup.delivery, wakeup.subject)
	trigger.Installation, trigger.Repo, trigger.Sender = event.Installation, event.Repo, wakeup.sender
	trigger.Feedback = bounded(wakeup.feedback)
	if personsRequest(event) {
		trigger.Chain = ""
	} else if trigger.Chain, err = w.store.Sessions.LatestChain(ctx, event.Repo.ID, opener.Issue); err != nil {
		return err
	}
	slot, err := w.queue.add(ctx, record.Waiting{Trigger: trigger, Role: role.Name})
	if err != nil {
		return err
	}
	return w.queue.begin(ctx, slot, role)
}

// changesRequested passes on a review that requests changes, without what the role has just been given as messages.
func (w waker) changesRequested(ctx context.Context, in *inbox) error {
	j, event := *w.job, in.event
	event.Kind, j.delivery = webhook.ReviewSubmitted, fmt.Sprint("changes-", in.review.ID) // All the review's events do the same.
	j.notices.delivery = j.delivery
	review := []record.Feedback{{About: "a review that requests changes", Author: event.Sender.Login, Member: true}}
	for _, m := range in.messages {
		switch {
		case slices.ContainsFunc(j.queue.added, func(t record.Waiting) bool { return t.Delivery == m.delivery && t.Role == in.opener.Role.Name }):
		case m.Kind == webhook.ReviewBody:
			review[0].Text = m.Body
		default:
			review = append(review, record.Feedback{About: "a remark in that review", Author: event.Sender.Login, Member: true, Title: m.Place(), Text: m.Body})
		}
	}
	return waker{&j}.wake(ctx, event, event.Subject.Number, roles.WakeOnReview, func(record.Session) (*wakeUp, error) {
		return &wakeUp{j.delivery, event.Sender, event.Subject, review}, nil
	})
}

// pullSubject returns a pull request as the subject of a wake-up for one of its commits.
func pullSubject(pull github.Pull, head string) webhook.Subject {
	return webhook.Subject{Number: pull.Number, Pull: true, Title: pull.Title, Body: pull.Body, Author: pull.Author, AsOf: pull.Updated, HeadSHA: head}
}

// personsRequest reports whether a person asks for a wake-up, which starts the count of rounds again.
func personsRequest(event webhook.Event) bool {
	return event.Kind == webhook.ReviewSubmitted && !event.Sender.Bot
}
