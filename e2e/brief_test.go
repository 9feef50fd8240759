package e2e

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/text/report"
)

func TestReviewedPullRequestTakesEightWrites(t *testing.T) {
	w := start(t, fixer(`echo x >x; echo "I mended it."`, "next: {pr-opened: judge}")+
		role("judge", withTools+`tool submit_review '{"verdict":"approve","body":"It holds."}'`, "tools: [submit_review]"))
	w.hub.SetLag(fakehub.Lag{}) // A write that comes too early counts too.
	w.openLabelled("fix")
	w.finished(2)
	equal(t, "sessions", w.history(), "fix pr-opened, judge approved")
	equal(t, "writes", w.hub.Writes(), 8)
	pull := w.repo.Pulls()[0]
	equal(t, "comments on the issue", len(w.repo.Issue(1).Comments), 1)
	equal(t, "comments on the pull request", len(pull.Comments), 0)
	equal(t, "reviews", len(pull.Reviews), 1)
	contains(t, w.lastComment(1), "Opened a pull request", "I mended it.")
	contains(t, pull.Body, "Requested by @writer")
}

func TestSessionsShareOneStatusCommentAndAMessageGetsAReply(t *testing.T) {
	var roles strings.Builder
	for _, name := range []string{"one", "two", "three"} {
		roles.WriteString(role(name, "echo I am "+name, "triggers: [{label: all}]"))
	}
	w := start(t, "roles:\n"+roles.String()+role("ask", `grep -o "I am two"`, "triggers: [{comment: /ask}]"))
	number := w.openLabelled("all")
	w.finished(3)
	equal(t, "comments", len(w.repo.Issue(number).Comments), 1)
	contains(t, w.lastComment(number), "I am one", "I am two", "I am three")
	lacks(t, w.lastComment(number), "Running")

	w.repo.Comment(writer, number, "/ask who spoke")
	w.finished(4)
	comments := w.repo.Issue(number).Comments
	equal(t, "comments", len(comments), 3)
	equal(t, "entries", len(report.ParseStatus(comments[0].Body)), 4)
	equal(t, "quotations in the status comment", strings.Count(comments[0].Body, "I am two"), 1)
	contains(t, comments[len(comments)-1].Body, "I am two")
}

func TestDescriptionKeepsItsTemplateAndStaysCurrent(t *testing.T) {
	w := start(t, "link_hosts: [tracker.example]\n"+fixer(withTools+`echo x >>x; n=$(wc -l <x)
		tool done '{"summary":"s","pr_title":"Round '$n'","pr_body":"## Why\nTry '$n' at [T-1](https://tracker.example/1), [no](https://other.example)\n- [x] Tested"}'`,
		"tools: [done]"))
	w.openLabelled("fix")
	w.finished(1)
	contains(t, w.repo.Pulls()[0].Body, "\n## Why\n", "Try 1 at [T-1](https://tracker.example/1), no (`https://other.example`)", "\n- [x] Tested\n")

	w.repo.Edit(writer, 2, "Round 1", w.repo.Pulls()[0].Body+"\nDeploy on Monday.")
	w.repo.Label(writer, 2, "fix")
	w.finished(2)
	pull := w.repo.Pulls()[0]
	equal(t, "title", pull.Title, "Round 2")
	contains(t, pull.Body, "Closes #1", "Try 2", "Deploy on Monday.")
	lacks(t, pull.Body, "Try 1")
	equal(t, "comments", len(pull.Comments), 1)

	theirs := w.openPull(nil)
	w.repo.Label(writer, theirs, "fix")
	w.finished(3)
	lacks(t, w.repo.Issue(theirs).Title+w.repo.Issue(theirs).Body, "Round", "Try")
}
