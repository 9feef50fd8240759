package e2e

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

func TestCancelledWorkNoLongerWaitsForApproval(t *testing.T) {
	w := start(t, fixer("echo x >x", "publish: on-approval"))
	w.openLabelled("fix")
	id := w.finished(1).ID
	w.mustPaddock("sessions", "cancel", id)
	w.repo.Press(writer, w.checkOf(id, "").ID, report.PublishAction)
	w.waitIdle()
	equal(t, "branch", w.repo.Head(issueBranch), "")

	w.mustPaddock("sessions", "publish", id)
	equal(t, "the outcome once the operator publishes it", w.finished(1).Outcome, roles.PROpened)
}

func TestWorkWaitsForAWritersApproval(t *testing.T) {
	for _, mode := range []string{"claude", "none"} {
		t.Run(mode, func(t *testing.T) {
			w := start(t, fixer("printf 'new line\\n```\\n@admin \\342\\200\\256\\n' >new.txt; git add .; git commit -qm New; git push -q origin HEAD || echo 'push failed'",
				"publish: on-approval", "next: {pr-opened: after, needs-human: after}", "sandbox: {mode: "+mode+"}")+role("after", "true"))
			number := w.openLabelled("fix")
			session := w.finished(1)
			equal(t, "outcome", session.Outcome, roles.NeedsHuman)
			contains(t, w.lastComment(number), "wait for approval", "push failed")
			check := w.checkOf(session.ID, "")
			contains(t, check.Text, "````diff", "`new.txt`", "+new line")
			lacks(t, check.Text, "\u202e", "only the start")

			w.repo.Press(triager, check.ID, report.PublishAction)
			w.wantIgnored(1, "triager does not have write access")
			equal(t, "branch", w.repo.Head(issueBranch), "")

			w.repo.Press(writer, check.ID, report.PublishAction)
			w.finished(2)
			equal(t, "sessions", w.history(), "fix pr-opened, after done")
			contains(t, w.checkOf(session.ID, w.repo.Head(issueBranch)).Summary, "**Approved for publishing:** by `writer`")
		})
	}
}

func TestDiffThatDoesNotFitSaysSo(t *testing.T) {
	w := start(t, fixer("seq 100000 >big.txt", "publish: on-approval"))
	w.openLabelled("fix")
	contains(t, w.checkOf(w.finished(1).ID, "").Text, "only the start of the diff", "+100000 −0")
}

func TestWorkflowChangesNeedThePermission(t *testing.T) {
	const script = "mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml"
	w := start(t, fixer(script, "exempt_paths: [.github]")+role("ci", script, "permissions: {contents: write, workflows: write}"))
	w.hub.Grant("acme", "workflows", fakehub.Write)
	number := w.openLabelled("fix")
	equal(t, "outcome", w.finished(1).Outcome, roles.NeedsHuman)
	contains(t, w.lastComment(number), "held back", ".github/workflows/ci.yml", "workflows: write")
	w.repo.Label(writer, number, "ci")
	equal(t, "outcome with the permission", w.finished(2).Outcome, roles.PROpened)
}
