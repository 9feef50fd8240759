package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/webhook"
)

// Slot has room for one active session: a role on an issue or pull request.
type Slot struct {
	RepoID int64  `json:"repo_id"`
	Number int    `json:"number"`
	Role   string `json:"role"`
}

// Trigger is an authorised request for a session.
type Trigger struct {
	Delivery     string          `json:"delivery"`
	Installation int64           `json:"installation"`
	Repo         webhook.Repo    `json:"repo"`
	Sender       webhook.Account `json:"sender"`
	Subject      webhook.Subject `json:"subject"`
	// Labels asked for the session, and come off when it ends.
	Labels []string `json:"labels,omitempty"`
	// Comments asked for the session.
	Comments []webhook.Comment `json:"comments,omitempty"`
	Grant    Grant             `json:"grant,omitzero"`
	// Scheduled says that nobody asked for the session but the role's schedule.
	Scheduled bool    `json:"scheduled,omitempty"`
	Carrier   Carrier `json:"carrier,omitempty"`
	// RerunOf is the session that somebody asked to run again.
	RerunOf string `json:"rerun_of,omitempty"`

	// Chain is the chain that the session continues. It is empty if a person asked for the session.
	Chain string `json:"chain,omitempty"`
	// Feedback is what a hand-off or a wake-up has to tell the agent.
	Feedback []Feedback `json:"feedback,omitempty"`
	// Origin is the issue, as it stood, for which the subject was opened.
	Origin webhook.Subject `json:"origin,omitzero"`
}

// Feedback is somebody's words about earlier work.
type Feedback struct {
	// About says what the words are. It is Paddock's own text.
	About  string `json:"about"`
	Author string `json:"author"`
	// Member says that the author may start sessions.
	Member bool `json:"member,omitempty"`
	// Title is plain text, and Text is one whole piece of Markdown.
	Title string `json:"title,omitempty"`
	Text  string `json:"text"`
}

// Grant is an admin's permission to reach extra hosts for one run.
type Grant struct {
	By    string   `json:"by"`
	Hosts []string `json:"hosts"`
}

// Waiting is a trigger that no session has taken yet.
type Waiting struct {
	Trigger
	Role string
}

// Slot returns the slot in which the trigger waits.
func (w Waiting) Slot() Slot { return Slot{RepoID: w.Repo.ID, Number: w.Subject.Number, Role: w.Role} }

// Follow returns a trigger that continues the session's chain on a subject.
func (s *Session) Follow(delivery string, subject webhook.Subject) Trigger {
	trigger := Trigger{
		Delivery: delivery, Installation: s.Installation, Repo: s.Repo, Sender: s.Sender,
		Subject: subject, Chain: cmp.Or(s.Chain, s.ID), Origin: s.Origin,
	}
	if slices.ContainsFunc(s.Run.Told, func(m Message) bool { return m.Member }) {
		trigger.Chain = s.ID // A person's request starts the count of rounds again.
	}
	if subject.Number != s.Subject.Number && s.Origin.Number == 0 {
		trigger.Origin = s.Subject
	}
	return trigger
}

// Rerun returns the trigger for running the session again. It shows the agent the same subject, starts
// a new chain, and carries over neither the labels, which have come off, nor a grant.
func (s *Session) Rerun(delivery string, sender webhook.Account) Waiting {
	t := s.Trigger
	t.Delivery, t.Sender, t.RerunOf, t.Labels, t.Grant, t.Chain = delivery, sender, s.ID, nil, Grant{}, ""
	return Waiting{t, s.Role.Name}
}

// Tell returns the trigger for a person's words about the session that are on no comment.
func (s *Session) Tell(delivery string, sender webhook.Account, message webhook.Comment) Waiting {
	t := Trigger{Delivery: delivery, Installation: s.Installation, Repo: s.Repo, Sender: sender, Subject: s.Subject, Origin: s.Origin}
	t.Comments = []webhook.Comment{message}
	return Waiting{t, s.Role.Name}
}

// Repeats reports whether t asks for a re-run that an earlier trigger has asked for already, as when a
// button is pressed twice. A grant that the earlier one lacks makes it a new request.
func (t Trigger) Repeats(earlier Trigger) bool {
	return t.RerunOf != "" && t.RerunOf == earlier.RerunOf && (t.Grant.By == "" || earlier.Grant.By != "")
}

// LiveTrigger returns the session's trigger without the labels that Paddock itself has taken off.
func (s *Session) LiveTrigger() Trigger {
	trigger := s.Trigger
	if s.Outputs.Label.Made() {
		trigger.Labels = nil
	}
	return trigger
}

// HasLabel reports whether label, in any case, is one of those that asked for the session.
func (t Trigger) HasLabel(label string) bool {
	return slices.ContainsFunc(t.Labels, func(own string) bool { return strings.EqualFold(own, label) })
}

// ReasonTransferred is why a session for which [Trigger.Transferred] holds is cancelled.
const ReasonTransferred = "the repository was transferred"

// Transferred reports whether the repository, as it stands now, has another owner than the trigger knew.
func (t Trigger) Transferred(installation int64, repo webhook.Repo) bool {
	return t.Installation != installation && !strings.EqualFold(t.Repo.Owner, repo.Owner)
}

// At returns the trigger with its repository's present name and installation.
func (t Trigger) At(installation int64, repo webhook.Repo) Trigger {
	t.Installation, t.Repo.Owner, t.Repo.Name = installation, repo.Owner, repo.Name
	return t
}

// Merge folds triggers, oldest first, into the one that stands for them all.
func Merge(triggers []Trigger) Trigger {
	merged := triggers[len(triggers)-1]
	merged.Labels, merged.Comments, merged.Feedback = nil, nil, nil
	for _, trigger := range triggers {
		merged.Feedback = append(merged.Feedback, trigger.Feedback...)
		merged.Origin = cmp.Or(trigger.Origin, merged.Origin)
		if trigger.Chain == "" {
			merged.Chain = ""
		}
		for _, label := range trigger.Labels {
			if !merged.HasLabel(label) {
				merged.Labels = append(merged.Labels, label)
			}
		}
		for _, comment := range trigger.Comments {
			if !slices.Contains(merged.Comments, comment) {
				merged.Comments = append(merged.Comments, comment)
			}
		}
		// Deliveries come out of order, so the latest view of the subject need not be the last.
		if trigger.Subject.AsOf.After(merged.Subject.AsOf) {
			merged.Subject = trigger.Subject
		}
		if trigger.Grant.By != "" {
			merged.Grant = trigger.Grant
		}
	}
	return merged
}

// Continues reports whether the trigger goes on from the slot's last session. A label and a plain re-run start afresh.
func (t Trigger) Continues() bool {
	return t.Grant.By != "" || t.RerunOf == "" && len(t.Comments)+len(t.Feedback) > 0
}
