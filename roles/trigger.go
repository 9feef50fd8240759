package roles

import (
	"slices"
	"strings"
	"unicode"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/webhook"
)

// Trigger is one way to start a role. Exactly one field is set.
type Trigger struct {
	// Label matches, in any case, a label put on an issue or a pull request.
	Label string `json:"label,omitempty"`
	// Comment matches a command in a comment, a review or an inline comment.
	Comment string `json:"comment,omitempty"`
	// Mention matches whatever of those is addressed to Paddock, and has no role's command.
	Mention bool         `json:"mention,omitempty"`
	Event   webhook.Kind `json:"event,omitempty"`
}

// String returns the trigger as a file spells it.
func (t Trigger) String() string {
	switch {
	case t.Label != "":
		return "label: " + t.Label
	case t.Comment != "":
		return "comment: " + t.Comment
	case t.Mention:
		return "mention: true"
	default:
		return "event: " + string(t.Event)
	}
}

// Trigger returns the first of the role's label and event triggers that the event matches. It does not judge the sender.
func (r Role) Trigger(event webhook.Event) (Trigger, bool) {
	happened := triggerFor(event)
	if i := slices.IndexFunc(r.Triggers, happened.equal); i >= 0 {
		return r.Triggers[i], true
	}
	return Trigger{}, false
}

// CanTrigger reports whether a label or an event trigger in any file could match the event.
func CanTrigger(event webhook.Event) bool {
	t := triggerFor(event)
	return t.Label != "" || slices.Contains(triggerEvents(), t.Event)
}

func triggerFor(event webhook.Event) Trigger {
	if event.Kind == webhook.IssueLabeled || event.Kind == webhook.PullLabeled {
		return Trigger{Label: event.Label}
	}
	return Trigger{Event: event.Kind}
}

func (t Trigger) equal(u Trigger) bool {
	return strings.EqualFold(t.Label, u.Label) && strings.EqualFold(t.Comment, u.Comment) && t.Mention == u.Mention && t.Event == u.Event
}

func triggerEvents() []webhook.Kind {
	return []webhook.Kind{
		webhook.IssueOpened, webhook.IssueReopened,
		webhook.PullOpened, webhook.PullReopened, webhook.PullSynchronized, webhook.PullReadyForReview,
	}
}

func readTrigger(v yamldoc.Value) (t Trigger, ok bool) {
	if !v.IsMap() || len(v.Fields()) != 1 {
		v.Fail("needs exactly one of label, comment, mention and event in each entry", `write each on a line of its own, like "- label: paddock:fix"`)
		return t, false
	}
	v.Read(yamldoc.Readers{
		"label": func(v yamldoc.Value) { t.Label, ok = v.Word() },
		"event": func(v yamldoc.Value) {
			t.Event, ok = yamldoc.OneOf(v, "an event that can start a role", triggerEvents()...)
		},
		"mention": func(v yamldoc.Value) {
			if t.Mention, ok = v.Bool(); ok && !t.Mention {
				v.Fail("can only be true", "to have the role ignore mentions, list its triggers without this one")
				ok = false
			}
		},
		"comment": func(v yamldoc.Value) {
			t.Comment, ok = yamldoc.As(v, "one word", "a command is one word, such as /fix",
				func(word string) (string, bool) { return word, !strings.ContainsFunc(word, unicode.IsSpace) })
		},
	})
	return t, ok
}

func triggerList() kind[[]Trigger] {
	return listOf(readTrigger, Trigger.String, func(triggers []Trigger) func(Trigger) bool {
		return func(t Trigger) bool { return slices.ContainsFunc(triggers, t.equal) }
	})
}
