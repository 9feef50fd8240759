package report

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// Config is what a pull request does to a repository's roles.
type Config struct {
	// Path is the roles file. Problems and warnings whose File equals it become annotations.
	Path string
	// Definitions are the files of images in which there are Problems. Those become annotations too.
	Definitions []string
	// Problems is empty if the file is valid and within the ceiling.
	Problems roles.Problems
	Warnings roles.Problems
	Diffs    []roles.RoleDiff
	// BaseBroken says that the file was invalid before the change, so Diffs start from no file.
	BaseBroken bool
	// ApprovedBy is the admin who approved a wider change at this commit.
	ApprovedBy string
	// RefusedTo is somebody who tried to approve it without being an admin.
	RefusedTo string
}

// ConfigCheck returns the output and the annotations of the check on a change to the roles.
func ConfigCheck(c Config) (Output, []Annotation) {
	return Output{
		Title: markdown.Title(c.title()),
		Summary: fit(func(p *page) {
			if len(c.Problems) > 0 {
				if len(c.Definitions) > 0 {
					p.add("**If this were merged, a role that builds its image from " + p.codes(c.Definitions) + " would not run.**")
				} else {
					p.add("**If this were merged, no role would run in this repository.**")
				}
				p.problems(c.Problems)
				return
			}
			p.configVerdict(c)
			p.roleDiffs(c.Diffs)
			if len(c.Warnings) > 0 {
				p.add("### Warnings")
				p.problems(c.Warnings)
			}
		}),
	}, c.annotations()
}

func (c Config) rolesThatAre(relation roles.Relation) []string {
	var names []string
	for _, d := range c.Diffs {
		if d.Relation == relation {
			names = append(names, d.Role)
		}
	}
	return names
}

func (c Config) title() string {
	wider, narrower := len(c.rolesThatAre(roles.Wider)), len(c.rolesThatAre(roles.Narrower))
	switch {
	case len(c.Definitions) > 0:
		return count(len(c.Problems), "problem") + " in an image's definition"
	case len(c.Problems) > 0:
		return count(len(c.Problems), "problem") + " in the roles file"
	case wider > 0 && c.ApprovedBy != "":
		return "Widens " + count(wider, "role") + ", approved by " + c.ApprovedBy
	case wider > 0:
		return "Widens " + count(wider, "role") + ": needs an admin's approval"
	case narrower > 0:
		return "Narrows " + count(narrower, "role")
	case len(c.Diffs) > 0:
		return "Changes " + count(len(c.Diffs), "role") + ", with no new access"
	}
	return "No role changes"
}

func (p *page) configVerdict(c Config) {
	switch wider := c.rolesThatAre(roles.Wider); {
	case len(wider) > 0 && c.ApprovedBy != "":
		p.add("**This change widens " + p.codes(wider) + ".** " + p.code(c.ApprovedBy) +
			" approved this commit. Another commit will need approval again.")
	case len(wider) > 0:
		p.add("**This change widens " + p.codes(wider) + ".** It is within the operator's ceiling. " +
			"A repository admin can press **" + ApproveButton + "** to accept it, for this commit only.")
		if c.RefusedTo != "" {
			p.add(p.code(c.RefusedTo) + " pressed it, but is not an admin.")
		}
	case len(c.Diffs) > 0:
		p.add("No role can reach more than it could before.")
	default:
		p.add("This pull request leaves every role as it is.")
	}
	if c.BaseBroken {
		p.add("The present roles file is invalid, so “before” shows the roles without it.")
	}
}

// roleDiffs puts what is wider first, so that it is the last thing to be dropped.
func (p *page) roleDiffs(diffs []roles.RoleDiff) {
	diffs = widerFirst(diffs, func(d roles.RoleDiff) roles.Relation { return d.Relation })
	for _, d := range diffs[:min(len(diffs), p.items)] {
		verdict := mark(d.Relation)
		if d.Added {
			verdict = "new role, " + verdict
		} else if d.Removed {
			verdict = "removed, " + verdict
		}
		p.add("### " + p.code(d.Role) + ": " + verdict)
		changes := widerFirst(d.Changes, func(c roles.Change) roles.Relation { return c.Relation })
		table(p, []string{"Setting", "Before", "After", "Access"}, changes, func(c roles.Change) []string {
			before, after := fromDifference(c.Before, c.After, p.width)
			access := mark(c.Relation)
			if d.Added { // every row is wider, so none stands out
				access = p.text(string(c.Relation))
			}
			return []string{p.code(c.Key), p.value(before), p.value(after), access}
		})
	}
	if rest := len(diffs) - p.items; rest > 0 {
		p.add("**Not shown: " + count(rest, "more changed role") + ".** Read the file itself, or split the change.")
	}
}

func widerFirst[T any](values []T, relation func(T) roles.Relation) []T {
	order := []roles.Relation{roles.Wider, roles.Narrower, roles.Same}
	return slices.SortedStableFunc(slices.Values(values), func(a, b T) int {
		return slices.Index(order, relation(a)) - slices.Index(order, relation(b))
	})
}

func mark(r roles.Relation) string {
	switch r {
	case roles.Same:
		return "same"
	case roles.Narrower:
		return "narrower"
	default:
		return "⚠️ **wider**"
	}
}

func (p *page) value(s string) string {
	if s == "" {
		return "—"
	}
	return p.code(s)
}

// fromDifference drops most of the start that two values share if either is longer than width, so
// that cutting them does not leave two that look the same.
func fromDifference(a, b string, width int) (string, string) {
	if max(len(a), len(b)) <= width {
		return a, b
	}
	shared := 0
	for shared < min(len(a), len(b)) && a[shared] == b[shared] {
		shared++
	}
	start := shared - width/4
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	if start <= 0 {
		return a, b
	}
	return "…" + strings.TrimLeft(a[start:], " "), "…" + strings.TrimLeft(b[start:], " ")
}
