package e2e

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
)

func TestAReviewOfAPersonsPullRequestNeitherCountsNorPushes(t *testing.T) {
	w := start(t, fixer(`echo more >>fixes.txt`, "next: {pr-updated: judge}")+
		role("judge", withTools+`verdict=request_changes; [ "$(cat fixes.txt | wc -l)" -lt 2 ] || verdict=approve
			tool submit_review '{"verdict":"'$verdict'","body":"So."}'`, "tools: [submit_review]", "next: {changes-requested: fix}"))
	number := w.openPull(nil)
	head := w.repo.Head("topic")
	w.repo.Label(writer, number, "judge")
	w.finished(1)
	w.wantIgnored(1, "nobody asked for a change")
	equal(t, "the person's branch", w.repo.Head("topic"), head)

	w.repo.Label(writer, number, "fix")
	last := w.finished(5)
	equal(t, "sessions", w.history(), "judge changes-requested, fix pr-updated, judge changes-requested, fix pr-updated, judge approved")
	equal(t, "conclusion", w.checkOf(last.ID, w.repo.Head("topic")).Conclusion, "success")
	var states []string
	for _, review := range w.repo.Pulls()[0].Reviews {
		states = append(states, review.State)
	}
	equal(t, "reviews", strings.Join(states, " "), "COMMENTED COMMENTED COMMENTED")
}

func TestLabelToolSetsOffNoAutomation(t *testing.T) {
	w := start(t, "roles:\n"+role("sort", withTools+`for name in DEPLOY automerge docs; do tool label '{"add":["'$name'"]}'; done
		tool label '{"remove":["do-not-merge"]}'; [ $PADDOCK_NUMBER = 1 ] || tool label '{"add":["fix"]}'`,
		"tools: [label]", "labels: [docs]", "next: {approved: fix}")+role("fix", "true", pushes))
	w.commit(fakehub.Files{".github/workflows/ship.yml": "on: issues\njobs:\n  ship:\n    if: github.event.label.name == 'deploy'\n"})
	issue := w.openLabelled("sort")
	contains(t, w.transcript(1), ".github/workflows/ship.yml names the label")
	equal(t, "the issue's labels", strings.Join(w.repo.Issue(issue).Labels, " "), "automerge docs")

	pull := w.openPull(nil)
	w.repo.Label(writer, pull, "do-not-merge")
	w.repo.Label(writer, pull, "sort")
	equal(t, "refusals", strings.Count(w.transcript(2), "can start a merge"), 3)
	contains(t, w.transcript(2), "nobody asked for that")
	equal(t, "the pull request's labels", strings.Join(w.repo.Issue(pull).Labels, " "), "do-not-merge docs")
}
