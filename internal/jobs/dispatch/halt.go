package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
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
	j, number, stop := in.noticeTo(m), in.event.Subject.Number, record.Stop{Comment: m.Comment}
	stop.Comment.Body, stop.Comment.Words = "", ""
	for _, role := range commanded {
		stop.Roles = append(stop.Roles, role.Name)
	}
	// The stop is stored, the triggers are read and then the sessions. A request goes the other way, so one finds the other.
	if err := j.store.Triggers.AddStop(ctx, j.repo.ID, number, m.delivery, stop); err != nil {
		return err
	}
	withdrawn, err := j.stopWaiting(ctx, number, stop)
	if err != nil {
		return err
	}
	refusal, err := j.stopSessions(ctx, number, stop)
	if err != nil {
		return err
	}
	if refusal != "" && !withdrawn && in.answerable(m) {
		key := "notice-" + j.delivery
		return j.repo.AnswerOnce(ctx, number, j.thread, report.Marker(key), report.NothingStoppedNotice(key, refusal))
	}
	in.acknowledge(ctx, m)
	return nil
}

// stopWaiting withdraws the triggers that a stop is meant for, and reports whether there were any.
func (j *job) stopWaiting(ctx context.Context, number int, stop record.Stop) (withdrawn bool, _ error) {
	sessions, err := j.recentOn(ctx, number)
	if err != nil {
		return false, err
	}
	subjects := map[int]bool{number: true}
	for _, s := range sessions {
		subjects[s.Subject.Number], subjects[cmp.Or(s.OpenedPull(), number)] = true, true
	}
	for subject := range subjects {
		waiting, err := j.store.Triggers.Waiting(ctx, j.repo.ID, subject)
		for _, trigger := range waiting {
			if err == nil && stop.Ends(trigger.Role, trigger.Trigger) {
				withdrawn, err = true, j.store.Triggers.Withdraw(ctx, trigger)
			}
		}
		if err != nil {
			return false, err
		}
	}
	return withdrawn, nil
}

// stopSessions stops the latest session in each slot that a stop is meant for. It returns why it stopped none, or "".
func (j *job) stopSessions(ctx context.Context, number int, stop record.Stop) (refusal string, err error) {
	sessions, err := j.recentOn(ctx, number)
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
			stopped, err = j.store.Sessions.Cancel(ctx, s.ID, stop.Reason())
		}
		if err == nil && !stopped {
			stopped, err = j.store.Sessions.Shelve(ctx, s.ID, stop.Reason())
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

// dropStopped withdraws the requests in a slot that were made before a stop, and delivered after it.
func (j *job) dropStopped(ctx context.Context, slot record.Slot) error {
	stops, err := j.store.Triggers.Stops(ctx, slot.RepoID, slot.Number)
	if err != nil || len(stops) == 0 {
		return err
	}
	waiting, err := j.store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return err
	}
	for _, trigger := range waiting {
		i := slices.IndexFunc(stops, func(stop record.Stop) bool { return stop.Overtook(slot.Role, trigger) })
		if i < 0 {
			continue
		}
		zerolog.Ctx(ctx).Info().Str("role", slot.Role).Str("reason", stops[i].Reason()).Msg("trigger withdrawn")
		if err := j.store.Triggers.Withdraw(ctx, record.Waiting{Trigger: trigger, Role: slot.Role}); err != nil {
			return err
		}
		if trigger.Sender.Bot {
			continue
		}
		key := fmt.Sprintf("stopped-%d-%s", stops[i].Comment.ID, slot.Role)
		cause := stops[i].Reason() + " after that request was made; ask again to start it"
		if err := j.repo.CommentOnce(ctx, slot.Number, report.Marker(key), report.RefusalNotice(key, slot.Role, cause)); err != nil {
			return err
		}
	}
	return nil
}
