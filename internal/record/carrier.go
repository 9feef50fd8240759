package record

import (
	"regexp"

	"github.com/paddock-app/paddock/roles"
)

// Carrier says that the subject is an issue that Paddock opened to carry a run, and how that stood when the run began.
type Carrier string

// The carriers.
const (
	NoCarrier   Carrier = ""
	OpenCarrier Carrier = "open"
	// ClosedCarrier is reopened only if the run has something to show, so that one which has not notifies nobody.
	ClosedCarrier Carrier = "closed"
)

// noFindings is all that a role which cannot push may say, for its run to have found nothing.
var noFindings = regexp.MustCompile(`(?i)^\W*(nothing to (report|do))?\W*$`)

// Quiet reports whether nobody waits for a word from the session, which then shows no progress.
func (s *Session) Quiet() bool {
	return s.Carrier != NoCarrier && s.RerunOf == "" && len(s.Feedback)+len(s.Labels)+len(s.Addressed()) == 0
}

// FoundNothing reports whether a carried run has ended with nothing for anybody to look at. The findings of a
// role that cannot push are its summary.
func (s *Session) FoundNothing() bool {
	run := s.Run
	followed := s.Role.Next[s.Outcome] != "" || run.Tools.HandOff != "" || len(s.Labels)+len(s.Addressed()) > 0
	worked := s.Outputs.Push.Commit != "" || s.Outputs.Pull.ID != 0 || s.KeepsWork() || s.HasNewWords()
	return s.Carrier != NoCarrier && s.Outcome == roles.Done && !followed && !worked && (s.MayPush() || noFindings.MatchString(run.Agent.Summary))
}
