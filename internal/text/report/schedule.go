package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/roles"
)

// ScheduleIssue returns the issue that carries a role's scheduled runs.
func ScheduleIssue(key string, role roles.Role) (title, body string) {
	return "Scheduled run of " + role.Name, marked(key, func(p *page) {
		p.add("Paddock runs " + p.code(role.Name) + " on the default branch on the schedule " + p.code(role.Schedule.Times()) + ", and this issue carries those runs.")
		p.add("It is closed while they find nothing. Once you close it and its pull request, the next run starts afresh.")
	})
}

// RunIssue returns the issue that carries one run that the operator asked for. The prompt may be empty.
func RunIssue(key, role, prompt string) (title, body string) {
	title = "Run of " + role
	body = marked(key, func(p *page) {
		p.add("The operator started " + p.code(role) + " on the default branch with `paddock run`, and this issue carries that run.")
	})
	if prompt == "" {
		return title, body
	}
	first, _, _ := strings.Cut(prompt, "\n")
	return markdown.Truncate(strings.Join(strings.Fields(first), " "), 100), body + "\n\n" + markdown.Block("", prompt)
}

// PausedNotice returns the comment that says that a schedule has stopped, and how it is resumed.
func PausedNotice(key, role string, failures int) string {
	return marked(key, func(p *page) {
		p.add(fmt.Sprintf("**Paddock has paused the schedule of %s,** since its last %d runs failed.", p.code(role), failures))
		p.add("To resume it, close this issue and its pull request, change the role, or re-run the last session so that it succeeds.")
	})
}

// UnstartedRun returns the check run that says why a schedule's run did not start: a roles file's problems, or else the cause.
func UnstartedRun(role, cause string, problems roles.Problems) Output {
	return Output{Title: "A scheduled run did not start", Summary: fit(func(p *page) {
		intro := "**Paddock did not start the scheduled run of " + p.code(role) + ":** "
		if len(problems) > 0 {
			p.add(intro + "the roles file has " + count(len(problems), "problem") + ".")
			addProblems(p, problems)
		} else {
			p.add(intro + p.text(cause))
		}
		p.add("Once that is mended, the schedule goes on by itself. Re-running this check does nothing.")
	})}
}

// NextRuns returns a schedule's upcoming times, for a terminal.
func NextRuns(times []time.Time) string {
	return strings.Join(each(times, func(t time.Time) string { return t.Format("Mon 2006-01-02 15:04 MST") }), ", ")
}
