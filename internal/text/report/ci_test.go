package report

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/ci"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

func TestTheNoticeOfAGate(t *testing.T) {
	waiting := Session{
		ID: "s", Role: "developer", Outcome: roles.NeedsHuman, Mode: Mode{Name: sandbox.Claude}, Work: Work{Branch: "b", Preview: &record.Preview{}},
		CI: CI{Read: true, Gated: true, Accept: []string{"CODECOV_TOKEN"}, Exposures: ci.Exposures{
			{Name: "NPM_TOKEN", What: "a secret", File: ".github/workflows/ci.yml", Job: "test", Event: "pull_request"},
			{Name: ci.DefaultToken, What: "a token", File: "b.yml", Job: "`@admin", Event: "status", Route: "uses @admin/[x](y)"},
			{Name: ".circleci/config.yml", What: "configuration for CircleCI"},
			{Name: "CODECOV_TOKEN", What: "a secret", Accepted: true},
		}},
	}
	unconfined, withheld := waiting, waiting
	unconfined.Mode.Name = sandbox.None
	withheld.Work.Preview, withheld.CI.Gated, withheld.CI.PullWithheld = nil, false, true
	golden(t, "gate.md", section("Work that waits", StatusComment("k", waiting))+section("A role that only the operator may change", StatusComment("k", unconfined))+
		section("Earlier work", StatusComment("k", withheld)))

	waiting.Work.Preview, waiting.Work.ApprovedBy = nil, "writer"
	if comment := StatusComment("k", waiting); strings.Contains(comment, "accept_ci") {
		t.Errorf("after the approval:\n%s", comment)
	}
}
