package report

import (
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// longLine is the length in bytes beyond which a line is compared sentence by sentence.
const longLine = 120

// isText reports whether a change is better read as a diff than in a table's cells.
func isText(c roles.Change) bool {
	prose := c.Key == "prompt" || c.Key == "instructions"
	return slices.ContainsFunc([]string{c.Before, c.After}, func(value string) bool {
		return strings.Contains(value, "\n") || prose && len(value) > longLine
	})
}

func textCell(value string) string {
	if value == "" {
		return "—"
	}
	return "see below"
}

// diffLines returns a value as lines that are short enough to read, with nothing hidden in them.
func diffLines(value string) []byte {
	var out []byte
	for line := range strings.Lines(value) {
		pieces := []string{strings.TrimSuffix(line, "\n")}
		if len(line) > longLine {
			pieces = strings.SplitAfter(pieces[0], ". ")
		}
		for _, piece := range pieces {
			// A longer one would be cut, and its change might be at the end.
			for part := range slices.Chunk([]rune(markdown.Visible(piece)+"\n"), 4*longLine) {
				out = append(out, strings.TrimSuffix(string(part), "\n")+"\n"...)
			}
		}
	}
	return out
}

// addTextDiff shows the lines that differ, and a few around them.
func addTextDiff(p *page, c roles.Change) {
	if p.spent > maxBody {
		return
	}
	const header = 3
	lines := slices.Collect(strings.Lines(string(diff.Diff("before", diffLines(c.Before), "after", diffLines(c.After)))))
	if len(lines) <= header {
		p.add(p.code(c.Key) + " differs only in where its lines end.")
		return
	}
	lines = lines[header:]
	shown := lines[:min(len(lines), 4*p.items)]
	var text strings.Builder
	for _, line := range shown {
		text.WriteString(markdown.Truncate(strings.TrimSuffix(line, "\n"), p.width) + "\n")
	}
	p.spent += text.Len()
	p.add(p.code(c.Key) + ":")
	p.add(markdown.Block("diff", text.String()))
	if rest := len(lines) - len(shown); rest > 0 {
		p.add("**Not shown: " + count(rest, "more line") + ".** Read the file itself.")
	}
}
