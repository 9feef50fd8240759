package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/subject"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// inbox has the messages that an authorised sender's event brings. The first is the event's own.
type inbox struct {
	event    webhook.Event
	messages []message
	// review is the one that the messages are a part of, if they were just submitted.
	review webhook.Review
	// opener is the session that opened the subject, and is zero if none did.
	opener record.Session
}

// read finds the event's own message, and then the other parts of the same review. Each of those has an
// event too, but taking them all with whichever comes first makes one session of a review.
func (in *inbox) read(ctx context.Context, j *job) error {
	event := in.event
	bot, err := j.repo.People().BotLogin(ctx)
	if err != nil {
		return err
	}
	if in.opener, err = j.store.Sessions.Opener(ctx, event.Repo.ID, event.Subject.Number); err != nil && !errors.Is(err, store.ErrNoSession) {
		return err
	}
	own, _ := event.Message()
	in.messages = []message{newMessage(own, event.Delivery, bot)}
	in.messages[0].edited, in.messages[0].own = event.Edit(), !event.Sender.Bot
	switch {
	case own.Kind == webhook.Conversation:
		return nil
	case event.Kind == webhook.ReviewSubmitted:
		in.review = event.Review
	case event.Kind == webhook.InlineCreated && own.Review != 0:
		if err := in.readReview(ctx, j.repo, own, bot); err != nil {
			return err
		}
	}
	return in.readInline(ctx, j.repo, own, bot)
}

// readReview adds the review that an inline comment is a part of, whose event does not say if that approves.
func (in *inbox) readReview(ctx context.Context, repo *github.Repo, own webhook.Comment, bot string) error {
	reviews, err := repo.Reviews().History(ctx, in.event.Subject.Number)
	if err != nil {
		return fmt.Errorf("read the reviews: %w", err)
	}
	for review, err := range reviews.NewestFirst() {
		if err != nil {
			return fmt.Errorf("read the reviews: %w", err)
		}
		if review.ID != own.Review || review.Author != own.Author || review.State == "PENDING" {
			continue
		}
		in.review = webhook.Review{
			ID: review.ID, Body: review.Body, NoObjection: review.State != "CHANGES_REQUESTED",
			Approves: review.State == "APPROVED" || review.State == "DISMISSED", // A push may have dismissed an approval.
		}
		body := webhook.Comment{ID: review.ID, Kind: webhook.ReviewBody, Body: review.Body, Created: review.Updated, Review: review.ID, Author: own.Author}
		in.messages = append(in.messages, newMessage(body, "", bot))
		return nil
	}
	if time.Since(in.event.Subject.AsOf) < subject.MaxLag {
		return fmt.Errorf("GitHub does not show the review %d yet", own.Review)
	}
	return nil
}

// readInline adds the other inline comments of the review, and marks the replies in Paddock's threads.
func (in *inbox) readInline(ctx context.Context, repo *github.Repo, own webhook.Comment, bot string) error {
	ownThreads := map[int64]bool{}
	for c, err := range repo.Threads().Comments(ctx, in.event.Subject.Number) {
		if err != nil {
			return fmt.Errorf("read the inline comments: %w", err)
		}
		switch {
		case c.Author == bot:
			ownThreads[c.Thread] = true
		case in.event.Edit() || c.ReviewID != own.Review || c.Author != own.Author || own.Kind == webhook.Inline && c.ID == own.ID:
		default:
			in.messages = append(in.messages, newMessage(webhook.Comment{
				ID: c.ID, Kind: webhook.Inline, Body: c.Body, Created: c.Updated, Author: c.Author,
				Review: c.ReviewID, Thread: c.Thread, Path: c.Path, Line: cmp.Or(c.Line, c.OriginalLine),
			}, "", bot))
		}
	}
	for i, m := range in.messages {
		// Two bots would answer each other for ever.
		in.messages[i].reply = ownThreads[m.Thread] && m.Thread != m.ID && !in.event.Sender.Bot && !in.review.Approves && !m.toSomebody(in.event.Repo)
	}
	return nil
}

func (in *inbox) requestsChanges() bool { return in.review.ID != 0 && !in.review.NoObjection }

// markRemarks marks what a person's review of one of Paddock's pull requests says to Paddock without naming it:
// each inline comment that names nobody else and, with them, the review's own text.
func (in *inbox) markRemarks(set *roles.Set) {
	opener, _ := set.Get(in.opener.Role.Name)
	wakes := in.requestsChanges() && slices.Contains(opener.Wake, roles.WakeOnReview) // That brings it all of them.
	if in.opener.ID == "" || in.review.ID == 0 || in.review.Approves || in.event.Sender.Bot || wakes {
		return
	}
	plain := func(m *message) bool { return !m.addressed() && len(m.commanded(set)) == 0 }
	var first *message
	for i := range in.messages {
		if m := &in.messages[i]; m.Kind == webhook.Inline && plain(m) && m.speech.FirstMention(in.event.Repo.Owner) < 0 {
			m.remark, m.quiet = true, true
			if first == nil || m.ID < first.ID {
				first = m
			}
		}
	}
	if first == nil {
		return
	}
	first.quiet = false
	for i := range in.messages {
		if m := &in.messages[i]; m.Kind == webhook.ReviewBody && plain(m) && strings.TrimSpace(m.Body) != "" {
			m.remark, m.quiet = true, true
		}
	}
}

// saysStop reports whether any of the messages does, in which case none starts anything.
func (in *inbox) saysStop(set *roles.Set) bool {
	return slices.ContainsFunc(in.messages, func(m message) bool { return m.saysStop(set) })
}
