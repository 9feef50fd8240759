package record

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/webhook"
)

// Stop is a comment that says stop. It is kept, since a request that was made before it may be delivered after it.
type Stop struct {
	Comment webhook.Comment `json:"comment"`
	// Roles are those whose command it has. Without any it is for all.
	Roles []string `json:"roles,omitempty"`
}

// Reason is the [Session.CancelReason] of what it stops.
func (s Stop) Reason() string { return s.Comment.Author + " asked it to stop" }

// Ends reports whether the stop is meant for a request that Paddock had when the stop arrived.
func (s Stop) Ends(role string, t Trigger) bool { return s.names(role) && s.compare(t) >= 0 }

// Overtook reports whether the stop is meant for a request that arrived after it.
func (s Stop) Overtook(role string, t Trigger) bool { return s.names(role) && s.compare(t) > 0 }

func (s Stop) names(role string) bool { return len(s.Roles) == 0 || slices.Contains(s.Roles, role) }

// compare is positive if the stop was written after a request was made, negative if before, and zero if
// GitHub does not say.
func (s Stop) compare(t Trigger) int {
	stop, at, last := s.Comment, t.Subject.AsOf, webhook.Comment{}
	if n := len(t.Comments); n > 0 {
		last = t.Comments[n-1]
	}
	if t.Chain != "" || t.RerunOf != "" || len(t.Comments) > 0 && last.ID == 0 || at.IsZero() || stop.Created.IsZero() {
		return 0 // Its times are not those of a request on GitHub.
	}
	// An inline comment may be much older than the review that submits it.
	if last.Kind == webhook.Conversation && !last.Created.IsZero() && len(t.Labels)+len(t.Feedback) == 0 {
		at = last.Created
	}
	if order := stop.Created.Compare(at); order != 0 || last.ID == 0 || last.Kind != stop.Kind {
		return order
	}
	return cmp.Compare(stop.ID, last.ID) // The times are in whole seconds.
}

// resumeWords match "continue" and its like as a clause of its own. "Continue is the wrong keyword" is a correction.
var resumeWords = regexp.MustCompile(`(?i)^(?:(?:please|ok|okay|sorry|yes|now)[,.!]? )*(?:continue|resume|go on|go ahead|carry on|keep going)` +
	`(?:$|[,.!;:…]| (?:[-–—]|but|and|with|from|please|now|work|working|where)(?:$|[ ,.!]))`)

// Resumes reports whether the trigger asks for work that was stopped to be finished and published.
func (t Trigger) Resumes() bool {
	return t.RerunOf == "" && slices.ContainsFunc(t.Comments, func(c webhook.Comment) bool {
		return resumeWords.MatchString(c.Words) && !strings.HasSuffix(c.Words, "?")
	})
}
