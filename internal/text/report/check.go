package report

import (
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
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
			p.headline(s, true)
			p.trouble(s)
			p.changes(s)
			p.verification(s)
			p.widenings(s.Posture)
			p.unusual(s)
			p.glance(s)
			p.posture(s)
		}),
		Text: withEnvelope(fit(func(p *page) {
			p.preview(s)
			p.changedFiles(s.Work.Changes)
			p.verificationEvidence(s)
			p.role(s)
			p.probes(s.Probes, s.Decisions.Probes)
			p.token(s)
			p.setup(s)
			p.skills(s.Skills)
			p.decisions(s.Decisions)
			p.advice(s)
			if s.Summary != "" {
				p.fold("The agent's last message", func() { p.quote(s.Summary) })
			}
			p.receipt(s)
		}), s.Receipt.Envelope),
	}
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
	if slices.ContainsFunc(s.Drift.Changes, isWider) {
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
