package report

import (
	"strings"

	"github.com/paddock-app/paddock/internal/markdown"
	"github.com/paddock-app/paddock/sandbox"
)

const ciCaveat = "This role can push. Its branch runs in the repository's CI, outside any sandbox of Paddock's."

// posture adds what the sandbox stops and what it does not.
func (p *page) posture(s Session) {
	processes := byProcess(s.Posture.Rows)
	if len(processes) == 0 {
		if s.finished() {
			p.add("The session ended with no sandbox to report on.")
		}
		return
	}
	p.widenings(s.Posture.Widenings)
	p.add("### Sandbox")
	p.postureTable(processes[0], len(processes) > 1)
	if others := processes[1:]; len(others) > 0 {
		p.fold(count(len(others), "other sandbox")+" in this session", func() {
			for _, rows := range others[:min(len(others), p.items)] {
				p.postureTable(rows, true)
			}
			if rest := len(others) - p.items; rest > 0 {
				p.add("Not shown: " + number(rest) + " more. " + p.code("paddock explain "+s.Role) + " lists them all.")
			}
		})
	}
	p.add(strings.Join(some(s.Posture.Facts, p.items, func(f sandbox.Fact) string {
		return p.text(capitalised(f.Name)) + ": " + p.code(f.Value)
	}), " · "))
	if s.mayPush() {
		p.add(ciCaveat)
	}
}

func (p *page) widenings(widenings []string) {
	if len(widenings) > 0 {
		lines := bullets(some(widenings, p.items, func(w string) string { return p.text(w) }))
		p.add(alert("WARNING", append([]string{"**This sandbox is wider than the default.**"}, lines...)...))
	}
}

func (p *page) postureTable(rows []sandbox.Row, named bool) {
	// Every area is shown at every level of detail. The bound only keeps a mistake from overflowing.
	const maxAreas = 8
	if named {
		p.add("**" + p.text(capitalised(rows[0].Process)) + "**")
	}
	lines := []string{markdown.Header("", "Stopped from", "Not stopped from")}
	for _, row := range rows[:min(len(rows), maxAreas)] {
		area := "**" + p.text(capitalised(string(row.Area))) + "**"
		lines = append(lines, markdown.Row(area, p.cell(row.Enforced), p.cell(row.NotEnforced)))
	}
	p.add(lines...)
}

func (p *page) cell(entries []string) string {
	if len(entries) == 0 {
		return "—"
	}
	return "• " + strings.Join(some(entries, p.items, p.text), "<br>• ")
}

// byProcess groups rows by their process, in order of first appearance.
func byProcess(rows []sandbox.Row) [][]sandbox.Row {
	var groups [][]sandbox.Row
	index := map[string]int{}
	for _, row := range rows {
		i, seen := index[row.Process]
		if !seen {
			i, index[row.Process] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], row)
	}
	return groups
}
