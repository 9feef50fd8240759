package report

import (
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// The labels of the buttons that reports refer to.
const (
	AllowButton   = "Allow and re-run"
	ApproveButton = "Approve"
	PublishButton = "Publish"
)

// The identifiers by which GitHub tells of a press of those buttons.
const (
	AllowAction   = "allow-and-rerun"
	PublishAction = "publish"
)

// CheckName returns the name of a role's check runs.
func CheckName(role string) string { return "paddock / " + role }

// Output is the output of a check run. Text may be empty.
type Output struct {
	Title   string
	Summary string
	Text    string
}

// Check returns the output of a session's check run. The summary has what a maintainer needs and then the
// posture. The text has the evidence, so that no amount of that can crowd them out.
func Check(s Session) Output {
	return Output{
		Title: checkTitle(s),
		Summary: fit(func(p *page) {
			addHeadline(p, s, true)
			addTrouble(p, s)
			addChanges(p, s)
			addVerification(p, s)
			addWidenings(p, s.Posture)
			addUnusual(p, s)
			addGlance(p, s)
			addPosture(p, s)
		}),
		Text: withEnvelope(fit(func(p *page) {
			addPreview(p, s)
			addChangedFiles(p, s.Work.Changes)
			addVerificationEvidence(p, s)
			addRole(p, s)
			addProbes(p, s.Probes, s.Decisions.Probes)
			addToken(p, s)
			addSetup(p, s)
			addSkills(p, s.Skills)
			addDecisions(p, s.Decisions)
			if s.finished() {
				addAdvice(p, s)
			}
			if s.Summary != "" {
				p.fold("The agent's last message", func() { addQuote(p, s.Summary, s.LinkHosts) })
			}
			addReceipt(p, s)
		}), s.Receipt.Envelope),
	}
}

// UnknownSession returns a check run's output with the answer to a button whose session the store lacks, and
// whether that is news. The report stays, as it may be all that is left of the session.
func UnknownSession(was Output) (_ Output, news bool) {
	const answer = "**That button did nothing, because Paddock no longer knows this session.** Its store may have been replaced, or restored from " +
		"an earlier backup. To start afresh, add the role's label or ask in a comment. For work that was not published, ask the operator, " +
		"who can bring a store that was left behind along with `paddock import`.\n\n---\n\n"
	if strings.HasPrefix(was.Summary, answer) {
		return was, false
	}
	summary := answer + was.Summary
	if len(summary) > maxBody { // A cut within a paragraph could let quoted text out of its quotes.
		summary = summary[:strings.LastIndex(summary[:maxBody], "\n\n")]
	}
	return Output{Title: markdown.Title("Unknown session · " + was.Title), Summary: summary, Text: was.Text}, true
}

// Superseded returns the title of a check run whose report is about a later commit than its own.
func Superseded(s Session) string {
	return markdown.Title(status(s) + " · this report is about a later commit")
}

// checkTitle is the one line that GitHub shows beside the check's name.
func checkTitle(s Session) string {
	parts := []string{status(s)}
	if words := verificationWords(s); words != "" {
		parts = append(parts, words)
	}
	if s.Mode.Name != "" {
		parts = append(parts, string(s.Mode.Name)+" mode")
	}
	if words := breadth(s.Posture); words != "" {
		parts = append(parts, words)
	}
	if slices.ContainsFunc(s.Drift.Changes, func(c roles.Change) bool { return c.Relation == roles.Wider }) {
		parts = append(parts, "wider than last time")
	}
	if n := len(s.FailedServers); n > 0 {
		parts = append(parts, count(n, "MCP server")+" did not start")
	}
	if n := refused(s.Decisions).total; n > 0 {
		parts = append(parts, count(n, "refusal"))
	}
	return markdown.Title(strings.Join(parts, " · "))
}
