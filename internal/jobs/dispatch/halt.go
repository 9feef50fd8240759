package dispatch

import (
	"context"
	"regexp"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// stopWords match "stop" as a sentence of its own. "Stop using tabs" is a correction.
var stopWords = regexp.MustCompile(`(?i)^(?:please,? )?stop(?: (?:it|this|that|work|working|right|now|please))*(?:$|[,.!;:…]+ | [-–—] |—)`)

func (in *inbox) saysStop(m *message, set *roles.Set) bool {
	return (len(m.commanded(set)) > 0 || m.addressed()) && !in.event.Edit() && stopWords.MatchString(m.Words)
}

// halt does what a message that says stop asks. It is for the roles whose command that has, or else for all.
func (in *inbox) halt(ctx context.Context, m *message, sessions recent, commanded []roles.Role) error {
	j := in.noticeTo(m)
	// Deliveries come out of order, and what a person asked for afterwards still stands.
	meant := func(role string, t record.Trigger) bool {
		named := len(commanded) == 0 || slices.ContainsFunc(commanded, func(r roles.Role) bool { return r.Name == role })
		return named && (t.Chain != "" || m.Created.IsZero() || !t.Subject.AsOf.After(m.Created))
	}
	waiting, err := j.store.Triggers.Waiting(ctx, j.repo.ID, in.event.Subject.Number)
	if err != nil {
		return err
	}
	stopped, refusal := false, "no session is queued or running here"
	for _, trigger := range waiting {
		if meant(trigger.Role, trigger.Trigger) {
			if err := j.store.Triggers.Withdraw(ctx, trigger); err != nil {
				return err
			}
			stopped = true
		}
	}
	if len(waiting) > 0 { // One of them may have become a session since those were read.
		if sessions, err = j.recentOn(ctx, in.event.Subject.Number); err != nil {
			return err
		}
	}
	for _, s := range sessions {
		if s.State == record.Finished || !meant(s.Role.Name, s.Trigger) {
			continue
		}
		cancelled, err := j.store.Sessions.Cancel(ctx, s.ID, m.Author+" asked it to stop")
		if err != nil {
			return err
		}
		if stopped = stopped || cancelled; !cancelled {
			refusal = "the session of " + s.Role.Name + " has ended, or its push has begun"
		}
	}
	if !stopped && in.answerable(m) {
		key := "notice-" + j.delivery
		return j.repo.AnswerOnce(ctx, in.event.Subject.Number, j.thread, report.Marker(key), report.NothingStoppedNotice(key, refusal))
	}
	in.acknowledge(ctx, m)
	return nil
}
