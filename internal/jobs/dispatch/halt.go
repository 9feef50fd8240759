package dispatch

import (
	"cmp"
	"context"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// halter ends what a stop is meant for.
type halter struct {
	*job
	// opener is the session that opened the subject, and is zero if none did.
	opener *record.Session
}

// halt does what a message that says stop asks. It is for the roles whose command that has, or else for all.
func (h halter) halt(ctx context.Context, number int, m *message, commanded []roles.Role) error {
	stop := record.Stop{Comment: m.Comment}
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
	if refusal != "" && !withdrawn && m.answerable() {
		return h.notices.to(m).nothingStopped(ctx, number, refusal)
	}
	h.notices.acknowledge(ctx, m)
	return nil
}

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
	sessions, err := h.recentAround(ctx, number, h.opener)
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
