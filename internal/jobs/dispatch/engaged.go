package dispatch

import (
	"fmt"
	"slices"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// maxRecent is how many of a subject's sessions are looked at to tell who a message is for.
const maxRecent = 20

// recent are the latest sessions on a subject and, for an issue, on the pull requests that were opened for it. The newest is first.
type recent []record.Session

// roles returns those of the set whose latest session on the subject passes a test, which also gets the one before that, or nil.
func (r recent) roles(set *roles.Set, number int, test func(latest, before *record.Session) bool) (found []roles.Role) {
	var seen []string
	for i := range r {
		latest := &r[i]
		if latest.Subject.Number != number || slices.Contains(seen, latest.Role.Name) {
			continue
		}
		seen = append(seen, latest.Role.Name)
		var before *record.Session
		if k := slices.IndexFunc(r[i+1:], func(s record.Session) bool { return s.Slot() == latest.Slot() }); k >= 0 {
			before = &r[i+1+k]
		}
		if role, ok := set.Get(latest.Role.Name); ok && test(latest, before) {
			found = append(found, role)
		}
	}
	return found
}

// route returns the roles that a message with no role's command is for. An agent that is in the middle of
// something there comes first. For a remark the role that opened the pull request is next, and then come those that take mentions.
func (r recent) route(set *roles.Set, event webhook.Event, m *message, opener string) []roles.Role {
	number := event.Subject.Number
	if !m.addressed() {
		// Two bots would answer each other for ever, and a reply that begins with somebody's name is for them.
		if m.Kind != webhook.Conversation || event.Sender.Bot || event.Edit() || m.toSomebody(event.Repo) {
			return nil
		}
		return r.roles(set, number, func(latest, before *record.Session) bool {
			// An answer may come in several comments.
			return latest.AsksOf(m.Author) || working(latest) && before != nil && before.AsksOf(m.Author)
		})
	}
	engaged := r.roles(set, number, func(s, _ *record.Session) bool {
		return s.Asks() || s.AwaitsApproval() || working(s) && s.MayPush()
	})
	takesMentions := func(t roles.Trigger) bool { return t.Mention }
	author, found := set.Get(opener)
	switch mentioned := set.Having(takesMentions); {
	case len(engaged) > 0:
		return engaged
	case m.remark && found && (slices.ContainsFunc(author.Triggers, takesMentions) || slices.Contains(author.Wake, roles.WakeOnReview)):
		return []roles.Role{author}
	case len(mentioned) > 0:
		return mentioned
	}
	return r.roles(set, number, func(s, _ *record.Session) bool { return working(s) })
}

// whyElsewhere returns a refusal if a person's comment is for a role that is at work on the same branch, from the issue
// of this pull request or the other way round. Only there can the agent hear it at once.
func (r recent) whyElsewhere(number int, asked request) string {
	if len(asked.roles) != 1 || asked.Kind != webhook.Conversation || !asked.answerable() {
		return ""
	}
	refusal := ""
	for i := range r {
		switch s := &r[i]; {
		case s.Role.Name != asked.roles[0].Name || !working(s):
		case s.Subject.Number == number:
			return ""
		case s.MayPush() && s.Listening():
			refusal = fmt.Sprintf("it is at work on #%d; say it there, or ask again when it has finished", s.Subject.Number)
		}
	}
	return refusal
}

func working(s *record.Session) bool { return s.State != record.Finished && s.CancelReason == "" }

// successor returns the id of a later session that took over the work of s, or "".
func (r recent) successor(s *record.Session) string {
	for _, later := range r {
		if later.Slot() == s.Slot() && later.Created.After(s.Created) && later.Continues() {
			return later.ID
		}
	}
	return ""
}
