package publish

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/report"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

func (p *publication) report() report.Session { return Describe(p.Config, &p.Session) }

// Describe returns a stored session as its reports show it.
func Describe(cfg *config.Config, s *store.Session) report.Session {
	run := s.Run
	described := report.Session{
		ID: s.ID, Role: s.Role.Name,
		Number: s.Subject.Number, Title: s.Subject.Title, OnPull: s.Subject.Pull,

		Started: s.State != store.Queued,
		Outcome: s.Outcome, Cause: run.Cause, Summary: run.Agent.Summary, Duration: run.Duration, Tokens: run.Spent.Tokens,
		PullTitle: run.Tools.PullTitle, PullBody: run.Tools.PullBody, Skills: run.Skills, Setup: run.Setup,
		Links: report.Links{
			Subject: fmt.Sprintf("%s/%s/issues/%d", cfg.GitHub.URL, s.Repo.FullName(), s.Subject.Number),
			Check:   cmp.Or(s.Outputs.Check.URL, s.Outputs.HeadCheck.URL),
			Pull:    s.Outputs.Pull.URL,
		},

		Mode:    report.Mode{Name: s.Role.Sandbox.Mode, Reason: s.Role.Sandbox.Reason, Source: s.Role.Origin("sandbox.mode").String()},
		Posture: run.Posture, Probes: run.Probes, Decisions: run.Decisions,
		Token: report.Token{
			Repo: s.Repo.FullName(), Permissions: run.Token.Permissions, ReadRepos: run.Token.ReadRepos,
			Issued: run.Token.Issued > 0, Revoked: run.Token.Issued > 0 && run.Token.Revoked == run.Token.Issued,
		},
		Hosts: report.Hosts{
			Allow: s.Role.Sandbox.Network.Allow, Granted: s.Grant.Hosts, GrantedBy: s.Grant.By,
			Grantable: run.Grantable, Forbidden: run.Forbidden,
		},
		Work:      describeWork(s),
		Unwritten: unwritten(s.Outputs),
	}
	if s.Outcome == roles.Cancelled {
		described.Cause = cmp.Or(run.Cause, s.CancelReason)
	}
	if run.Work.Stranded != "" {
		described.Cause = strings.TrimSpace(described.Cause + "\nthe changes could not be collected: " + run.Work.Stranded +
			"\nthe workspace is kept in the worker's data directory, under sessions/" + s.ID)
	}
	if usage := run.Agent.Usage; usage != nil && !usage.CostUnknown {
		described.CostUSD = &run.Spent.CostUSD
	}
	if run.Place.Fork {
		described.ReadOnly = "the pull request comes from a fork"
	}
	return described
}

func describeWork(s *store.Session) report.Work {
	work := s.Run.Work
	if !work.Bundled && !work.Unchanged {
		return report.Work{}
	}
	pull := int(s.Outputs.Pull.ID)
	described := report.Work{
		Branch: s.Run.Place.Branch, Unchanged: work.Unchanged && pull == 0,
		Pushed: s.Outputs.Push.Commit != "" || pull != 0, Pull: pull,
		Unpublished: s.Outputs.Push.Abandoned,
	}
	if described.ApprovedBy = s.Outputs.ApprovedBy; previewed(s) {
		described.Preview = describePreview(s.Outputs.Preview)
	}
	for _, finding := range work.Held {
		described.Held = append(described.Held, report.Held{Path: finding.Path, Reason: finding.Detail})
	}
	if work.Bundled && len(work.Held) == 0 && !deliverable(s) {
		described.Unpublished = "the agent did not finish"
	}
	return described
}

func unwritten(out store.Outputs) []string {
	var sentences []string
	for _, output := range []struct {
		failure  string
		progress store.Write
	}{
		{"The pull request could not be opened", out.Pull},
		{"The commits were pushed without a signature that GitHub accepts", out.Signed},
		{"The label could not be removed", out.Label},
		{"The check run could not be written", out.Check},
		{"The check run on the pull request could not be written", out.HeadCheck},
		{"The comment on the pull request could not be written", out.Result},
		{"The status comment could not be written", out.Status},
	} {
		if output.progress.Abandoned != "" {
			sentences = append(sentences, output.failure+": "+output.progress.Abandoned)
		}
	}
	return sentences
}
