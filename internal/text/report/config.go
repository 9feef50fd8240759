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
	// Others is what a change to the organisation's file does to its other repositories.
	Others Others
	// BaseBroken says that the file was invalid before the change, so Diffs start from no file.
	BaseBroken bool
	// ApprovedBy is the admin who approved a wider change at this commit.
	ApprovedBy string
	// RefusedTo is somebody who tried to approve it without being an admin.
	RefusedTo string
}

// Fails reports whether the change would keep a role from running, here or elsewhere.
func (c Config) Fails() bool { return len(c.Problems) > 0 || c.Others.count(Breaks) > 0 }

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
				addProblems(p, c.Problems)
				addOtherRepositories(p, c.Others)
				return
			}
			addConfigVerdict(p, c)
			addOtherRepositories(p, c.Others)
			addRoleDiffs(p, c.Diffs)
			if len(c.Warnings) > 0 {
				p.add("### Warnings")
				addProblems(p, c.Warnings)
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
	widens, narrower := c.widening(count(len(c.rolesThatAre(roles.Wider)), "role")), len(c.rolesThatAre(roles.Narrower))
	switch {
	case len(c.Definitions) > 0:
		return count(len(c.Problems), "problem") + " in an image's definition"
	case len(c.Problems) > 0:
		return count(len(c.Problems), "problem") + " in the roles file"
	case c.Fails():
		return "Breaks " + repositories(c.Others.count(Breaks))
	case widens != "" && c.ApprovedBy != "":
		return widens + ", approved by " + c.ApprovedBy
	case widens != "":
		return widens + ": needs an admin's approval"
	case narrower > 0:
		return "Narrows " + count(narrower, "role")
	case len(c.Diffs) > 0:
		return "Changes " + count(len(c.Diffs), "role") + ", with no new access"
	}
	return "No role changes"
}

// widening says why the change needs approval, or returns "". own describes the roles that are wider here.
func (c Config) widening(own string) string {
	here, others := len(c.rolesThatAre(roles.Wider)) > 0, c.Others.count(Widens)
	switch {
	case here && others > 0:
		return "Widens " + own + " here, and roles in " + repositories(others) + " besides"
	case here:
		return "Widens " + own
	case others > 0:
		return "Widens roles in " + repositories(others)
	case c.Others.count(Unread) > 0:
		return "May break or widen roles in " + repositories(c.Others.count(Unread))
	}
	return ""
}

func addConfigVerdict(p *page, c Config) {
	widens := c.widening(p.codes(c.rolesThatAre(roles.Wider)))
	if widens != "" {
		widens = "**This change " + strings.ToLower(widens[:1]) + widens[1:] + ".** "
	}
	switch {
	case c.Fails():
		p.add("**If this were merged, roles would stop running in " + repositories(c.Others.count(Breaks)) + ".** Mend those first, then re-run this check.")
	case widens != "" && c.ApprovedBy != "":
		p.add(widens + p.code(c.ApprovedBy) + " approved this commit. Another commit will need approval again.")
	case widens != "":
		if c.Others.count(Unread) == 0 {
			widens += "It is within the operator's ceiling. "
		}
		p.add(widens + "A repository admin can press **" + ApproveButton + "** to accept it, for this commit only.")
		if c.RefusedTo != "" {
			p.add(p.code(c.RefusedTo) + " pressed it, but is not an admin.")
		}
	case len(c.Diffs) > 0:
		p.add("No role can reach more than it could before.")
	case c.Others.Compared > 0:
		p.add("No role, here or elsewhere, can reach more than it could before.")
	default:
		p.add("This pull request leaves every role as it is.")
	}
	if c.BaseBroken {
		p.add("The present roles file is invalid, so “before” shows the roles without it.")
	}
}

// addRoleDiffs puts what is wider first, so that it is the last thing to be dropped.
func addRoleDiffs(p *page, diffs []roles.RoleDiff) {
	diffs = widerFirst(diffs, func(d roles.RoleDiff) roles.Relation { return d.Relation })
	for _, d := range diffs[:min(len(diffs), p.items)] {
		verdict := mark(d.Relation)
		if d.Added {
			verdict = "new role, " + verdict
		} else if d.Removed {
			verdict = "removed, " + verdict
		}
		p.add("### " + p.code(d.Role) + ": " + verdict)
		changes := widerFirst(d.Changes, relationOf)
		table(p, []string{"Setting", "Before", "After", "Access"}, changes, func(c roles.Change) []string {
			before, after := fromDifference(c.Before, c.After, p.width)
			access := mark(c.Relation)
			if d.Added { // every row is wider, so none stands out
				access = p.text(string(c.Relation))
			}
			if isText(c) {
				return []string{p.code(c.Key), textCell(c.Before), textCell(c.After), access}
			}
			return []string{p.code(c.Key), configValue(p, before), configValue(p, after), access}
		})
		for _, c := range changes[:min(len(changes), p.items)] {
			if isText(c) {
				addTextDiff(p, c)
			}
		}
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

func configValue(p *page, s string) string {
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
