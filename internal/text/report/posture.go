package report

import (
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/sandbox"
)

// addPosture adds what the sandbox stops and what it does not.
func addPosture(p *page, s Session) {
	processes := byProcess(s.Posture.Rows)
	if len(processes) == 0 {
		if s.finished() {
			p.add("The session ended with no sandbox to report on.")
		}
		return
	}
	p.add("### Sandbox")
	main, lesser := splitAreas(processes[0])
	addPostureTable(p, main, len(processes) > 1)
	if len(lesser) > 0 {
		p.fold("Processes and limits", func() { addPostureTable(p, lesser, false) })
	}
	if others := processes[1:]; len(others) > 0 {
		p.fold(count(len(others), "other sandbox")+" in this session", func() {
			for _, rows := range others[:min(len(others), p.items)] {
				addPostureTable(p, rows, true)
			}
			if rest := len(others) - p.items; rest > 0 {
				p.add("Not shown: " + number(rest) + " more. " + p.code("paddock explain "+s.Role) + " lists them all.")
			}
		})
	}
	p.add(strings.Join(some(s.Posture.Facts, p.items, func(f sandbox.Fact) string {
		return p.text(capitalised(f.Name)) + ": " + p.code(f.Value)
	}), " · "))
	addCIPosture(p, s)
}

// splitAreas sets apart the rows that a reviewer seldom needs, unless there are no others.
func splitAreas(rows []sandbox.Row) (main, lesser []sandbox.Row) {
	for _, row := range rows {
		if row.Area == sandbox.AreaProcesses {
			lesser = append(lesser, row)
		} else {
			main = append(main, row)
		}
	}
	if main == nil {
		return lesser, nil
	}
	return main, lesser
}

// breadth says in a few words that a posture has widenings, and is empty if it has none.
func breadth(posture sandbox.Posture) string {
	stops := func(row sandbox.Row) bool { return row.Area != sandbox.AreaProcesses && len(row.Enforced) > 0 }
	switch {
	case len(posture.Widenings) == 0:
		return ""
	case slices.ContainsFunc(posture.Rows, stops):
		return "wider than the default"
	}
	return "not confined"
}

func addWidenings(p *page, posture sandbox.Posture) {
	if words := breadth(posture); words != "" {
		lines := bullets(some(posture.Widenings, p.items, p.text))
		p.add(alert("WARNING", append([]string{"**The agent's access is " + words + ".**"}, lines...)...))
	}
}

func addPostureTable(p *page, rows []sandbox.Row, named bool) {
	// Every area is shown at every level of detail. The bound only keeps a mistake from overflowing.
	const maxAreas = 8
	if named {
		p.add("**" + p.text(capitalised(rows[0].Process)) + "**")
	}
	lines := []string{markdown.Header("", "🔒 Stopped from", "🔓 Not stopped from")}
	for _, row := range rows[:min(len(rows), maxAreas)] {
		area := "**" + p.text(capitalised(string(row.Area))) + "**"
		lines = append(lines, markdown.Row(area, postureCell(p, row.Enforced), postureCell(p, row.NotEnforced)))
	}
	p.add(lines...)
}

func postureCell(p *page, entries []string) string {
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
