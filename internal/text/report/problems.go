package report

import (
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// maxAnnotations is the most that GitHub takes in one request.
const maxAnnotations = 50

// Annotation is a note on one line of a file. Its message is plain text.
type Annotation struct {
	Path string
	Line int
	// Level is "failure" or "warning".
	Level   string
	Message string
}

func (c Config) annotations() []Annotation {
	const maxPart = 2000
	var out []Annotation
	annotate := func(level string, problems roles.Problems) {
		for _, problem := range problems {
			if problem.File != c.Path && !slices.Contains(c.Definitions, problem.File) || len(out) == maxAnnotations {
				continue
			}
			message := markdown.Visible(markdown.Truncate(problem.Cause, maxPart)) + "\n" +
				markdown.Visible(markdown.Truncate(capitalised(problem.Suggestion), maxPart))
			out = append(out, Annotation{problem.File, max(problem.Line, 1), level, strings.TrimSpace(message)})
		}
	}
	annotate("failure", c.Problems)
	annotate("warning", c.Warnings)
	return out
}

// BrokenRolesNotice returns the comment that tells somebody that their trigger met a broken roles file.
func BrokenRolesNotice(key string, problems roles.Problems) string {
	return marked(key, func(p *page) {
		p.add("**Paddock did not start a session:** the roles file has " + count(len(problems), "problem") + ".")
		addProblems(p, problems)
		p.add("Fix the file on the default branch, then trigger the role again.")
	})
}

func addProblems(p *page, problems roles.Problems) {
	table(p, []string{"Where", "Problem", "What to do"}, problems, func(problem roles.Problem) []string {
		where := roles.Origin{File: problem.File, Line: problem.Line}
		return []string{p.code(where.String()), p.text(problem.Cause), p.text(problem.Suggestion)}
	})
}
