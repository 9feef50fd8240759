package dispatch

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// stopWords match "stop" as a sentence of its own. "Stop using tabs" is a correction.
var stopWords = regexp.MustCompile(`(?i)^(?:please,? )?stop(?: (?:it|this|that|work|working|right|now|please))*(?:$|[,.!;:…]+ | [-–—] |—)`)

// saysStop never holds for a mere remark, which is about the code.
func (in *inbox) saysStop(m *message, set *roles.Set) bool {
	return (len(m.commanded(set)) > 0 || m.mention || m.reply) && !in.event.Edit() && stopWords.MatchString(m.Words)
}

// halt does what a message that says stop asks. It is for the roles whose command that has, or else for all.
func (in *inbox) halt(ctx context.Context, m *message, commanded []roles.Role) error {
	h, number, stop := halter{in.job}, in.event.Subject.Number, record.Stop{Comment: m.Comment}
	stop.Comment.Body, stop.Comment.Words = "", ""
	for _, role := range commanded {
		stop.Roles = append(stop.Roles, role.Name)
	}
	// The stop is stored, the triggers are read and then the sessions. A request goes the other way, so one finds the other.
	if err := h.store.Triggers.AddStop(ctx, h.repo.ID, number, m.delivery, stop); err != nil {
		return err
	}
	withdrawn, err := h.stopWaiting(ctx, number, stop)
	if err != nil {
		return err
	}
	refusal, err := h.stopSessions(ctx, number, stop)
	if err != nil {
		return err
	}
	if refusal != "" && !withdrawn && in.answerable(m) {
		return in.noticeTo(m).nothingStopped(ctx, number, refusal)
	}
	in.acknowledge(ctx, m)
	return nil
}

// halter ends what a stop is meant for.
type halter struct{ *job }

// stopWaiting withdraws the triggers that a stop is meant for, and reports whether there were any.
func (h halter) stopWaiting(ctx context.Context, number int, stop record.Stop) (withdrawn bool, _ error) {
	sessions, err := h.recentOn(ctx, number)
	if err != nil {
		return false, err
	}
	subjects := map[int]bool{number: true}
	for _, s := range sessions {
		subjects[s.Subject.Number], subjects[cmp.Or(s.OpenedPull(), number)] = true, true
	}
	for subject := range subjects {
		waiting, err := h.store.Triggers.Waiting(ctx, h.repo.ID, subject)
		for _, trigger := range waiting {
			if err == nil && stop.Ends(trigger.Role, trigger.Trigger) {
				withdrawn, err = true, h.store.Triggers.Withdraw(ctx, trigger)
			}
		}
		if err != nil {
			return false, err
		}
	}
	return withdrawn, nil
}

// stopSessions stops the latest session in each slot that a stop is meant for. It returns why it stopped none, or "".
func (h halter) stopSessions(ctx context.Context, number int, stop record.Stop) (refusal string, err error) {
	sessions, err := h.recentOn(ctx, number)
	if err != nil {
		return "", err
	}
	refusal = "no session is queued or running here. If an earlier request has yet to reach Paddock, it will not start"
	for i, s := range sessions {
		replaced := s.State == record.Finished && slices.ContainsFunc(sessions[:i], func(later record.Session) bool { return later.Slot() == s.Slot() })
		if replaced || !stop.Ends(s.Role.Name, s.Trigger) {
			continue
		}
		stopped := false
		if s.State != record.Finished {
			stopped, err = h.store.Sessions.Cancel(ctx, s.ID, stop.Reason())
		}
		if err == nil && !stopped {
			stopped, err = h.store.Sessions.Shelve(ctx, s.ID, stop.Reason())
		}
		switch {
		case err != nil:
			return "", err
		case stopped:
			refusal = ""
		case refusal != "" && s.State != record.Finished:
			refusal = "the session of " + s.Role.Name + " has ended, or its push has begun"
		}
	}
	return refusal, nil
}
