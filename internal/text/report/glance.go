package report

import (
	"cmp"
	"fmt"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// labelled is a list whose entries each have a label.
type labelled []string

// add leaves out an entry that has no value.
func (l *labelled) add(label, value string) {
	if value != "" {
		*l = append(*l, "- **"+label+":** "+value)
	}
}

func addSection(p *page, heading string, lines labelled) {
	if len(lines) > 0 {
		p.add("### " + heading)
		p.add(lines...)
	}
}

// addChanges adds what the session pushed, in a few lines.
func addChanges(p *page, s Session) {
	pushed := s.Work.Changes
	if pushed.Commit == "" {
		return
	}
	commits := link(count(pushed.Commits, "commit"), s.Links.Changes)
	if pushed.FileCount == 0 {
		p.add("**Changed** only the history, in " + commits + ".")
		return
	}
	p.add(fmt.Sprintf("**Changed** %s (+%s −%s) in %s:", count(pushed.FileCount, "file"), number(pushed.Added), number(pushed.Deleted), commits))
	shown := pushed.Files[:min(len(pushed.Files), p.items, atAGlance)]
	lines := each(shown, func(f File) string { return fileNameText(p, f) + " " + lineCounts(f, "(binary)") })
	if rest := pushed.FileCount - len(shown); rest > 0 {
		lines = append(lines, "and "+number(rest)+" more")
	}
	p.add(bullets(lines)...)
}

// addChangedFiles adds those for which the summary had no room.
func addChangedFiles(p *page, pushed record.Pushed) {
	if pushed.FileCount <= atAGlance {
		return
	}
	p.add("### Changes")
	p.fold(count(pushed.FileCount, "file"), func() {
		shown := pushed.Files[:min(len(pushed.Files), p.items)]
		addFiles(p, shown, "binary")
		if rest := pushed.FileCount - len(shown); rest > 0 {
			p.add("Not shown: " + count(rest, "more file") + ".")
		}
	})
}

// addUnusual adds what sets this session apart from a routine one, but for its sandbox's widenings.
func addUnusual(p *page, s Session) {
	var lines labelled
	role := s.Definition.Resolved
	lines.add("Refused", refusalsText(p, refused(s.Decisions)))
	if len(s.Hosts.Granted) > 0 {
		lines.add("Allowed for this run only", p.codes(s.Hosts.Granted)+", by "+p.code(s.Hosts.GrantedBy))
	}
	if s.Work.Forced && s.Work.Pushed {
		lines.add("Published by the operator", "with "+sessionCommand(p, "publish", s.ID))
	}
	if s.Work.Changes.BaseMerged {
		lines.add("The base was merged", baseMerged)
	}
	if s.Work.InheritedFrom != "" {
		lines.add("Begun by another session", p.code(s.Work.InheritedFrom)+" made the first of these changes, and has its own report")
	}
	if role.Approve {
		lines.add("Real reviews", "this role's approval can count towards branch protection")
	}
	if s.mayPush() && role.Publish == roles.Automatic {
		lines.add("No gate before CI", "this role's work is pushed whatever secrets it meets there")
	}
	if s.mayPush() {
		lines.add("May change protected files", p.codes(role.ExemptPaths))
	}
	if changes := s.Drift.Changes; len(changes) > 0 {
		lines = append(lines, "- **Differs from "+previousLink(s.Drift)+":**")
		for _, change := range some(widerFirst(changes, relationOf), min(p.items, 4*atAGlance), func(c roles.Change) string { return driftText(p, c) }) {
			lines = append(lines, "  - "+change)
		}
	}
	addSection(p, "Unusual", lines)
}

func relationOf(c roles.Change) roles.Relation { return c.Relation }

func previousLink(d record.Drift) string { return link("this role's previous session", d.URL) }

func driftText(p *page, c roles.Change) string {
	const width = 300
	line := p.code(c.Key) + " changed"
	switch c.Relation {
	case roles.Wider:
		line = "⚠️ " + p.code(c.Key) + " is wider"
	case roles.Narrower:
		line = p.code(c.Key) + " is narrower"
	case roles.Same:
	}
	return line + ": " + cmp.Or(settingText(p, c.Before, width), "unset") + " → " + cmp.Or(settingText(p, c.After, width), "unset")
}

// addGlance adds one line for each question that a reviewer asks first.
func addGlance(p *page, s Session) {
	var lines labelled
	role := s.Definition.Resolved
	lines.add("Requested by", requesterText(p, s))
	lines.add("Steered by", p.codes(s.SteeredBy))
	if s.Work.ApprovedBy != "" {
		lines.add("Approved for publishing", "by "+p.code(s.Work.ApprovedBy))
	}
	lines.add("Agent", agentText(p, s))
	if s.Drift.Previous != "" && len(s.Drift.Changes) == 0 {
		lines.add("Role", "the same as in "+previousLink(s.Drift))
	}
	lines.add("Sandbox mode", modeText(p, s))
	lines.add("Why this mode", p.text(s.Mode.Reason))
	lines.add("Image", imageText(p, role))
	lines.add("GitHub token", tokenScopeText(p, s))
	lines.add("Tools", toolsText(p, role))
	lines.add("MCP servers", serversText(p, s))
	lines.add("Services", p.codes(sortedNames(role.Services)))
	lines.add("Cedar rules", cedarRulesText(p, s))
	lines.add("Probes", probeVerdict(s.Probes))
	if yes := allowed(s.Decisions); yes.total > 0 {
		lines.add("Allowed", yes.String())
		if refused(s.Decisions).total == 0 {
			lines.add("Refused", "nothing that Paddock records")
		}
	}
	lines.add("Receipt", coverageText(p, s))
	addSection(p, "Session", lines)
}

func requesterText(p *page, s Session) string {
	switch {
	case s.Scheduled:
		return "the role's schedule"
	case s.Requester != "" && s.Chain != "":
		return p.code(s.Requester) + ", through a hand-off or a wake-up that follows from session " + p.code(s.Chain)
	default:
		return optionalText(p, s.Requester)
	}
}
