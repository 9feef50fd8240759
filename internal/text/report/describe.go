package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
)

// Describe returns a stored session as its reports show it. Its links lead to the GitHub at gitHubURL.
func Describe(s *record.Session, gitHubURL string) Session {
	run := s.Run
	described := Session{
		ID: s.ID, Role: s.Role.Name, Definition: describeRole(s.Role), Drift: run.Drift, Chain: s.Chain,
		SteeredBy: s.SteeredBy(), Models: modelNames(s.Role.Agent.Kind, run.Usage),
		Number: s.Subject.Number, Title: s.Subject.Title, OnPull: s.Subject.Pull, Requester: s.Sender.Login,
		Scheduled: s.Scheduled && s.Sender.Bot && s.Chain == "",
		Reviewed:  s.Outcome != "" && s.Outcome == run.Tools.Verdict && s.Outputs.Pull.ID == 0,

		Started: s.State != record.Queued,
		Outcome: s.Outcome, Cause: describeCause(s), Summary: run.Agent.Summary, Duration: run.Duration, Tokens: run.Spent.Tokens,
		ChargedUSD: run.Charged.CostUSD,
		PullTitle:  run.Tools.PullTitle, PullBody: run.Tools.PullBody, Skills: run.Skills, Setup: run.Setup,
		Links: Links{
			Subject: fmt.Sprintf("%s/%s/issues/%d", gitHubURL, s.Repo.FullName(), s.Subject.Number),
			Check:   cmp.Or(s.Outputs.Check.URL, s.Outputs.HeadCheck.URL),
			Pull:    s.Outputs.Pull.URL,
			Site:    gitHubURL,
		},

		Mode:    Mode{Name: s.Role.Sandbox.Mode, Reason: s.Role.Sandbox.Reason, Origin: s.Role.Origin("sandbox.mode")},
		Posture: run.Posture, Probes: run.Probes, Decisions: run.Decisions, FailedServers: run.FailedServers,
		Token: Token{
			Repo: s.Repo.FullName(), Permissions: run.Token.Permissions, ReadRepos: run.Token.ReadRepos, Withheld: run.Token.Withheld,
			Issued: run.Token.Issued > 0, Revoked: run.Token.Issued > 0 && run.Token.Revoked == run.Token.Issued,
		},
		Hosts: Hosts{
			Allow: s.Role.Sandbox.Network.Allow, Granted: s.Grant.Hosts, GrantedBy: s.Grant.By,
			Grantable: run.Grantable, Forbidden: run.Forbidden,
		},
		Work:      describeWork(s),
		CI:        CI{Read: run.CI.Read, Exposures: run.CI.Exposures, Gated: run.CI.Gated, PullWithheld: s.WithholdsPull(), Accept: s.Role.AcceptCI},
		Unwritten: unwritten(s), MissedImages: run.MissedImages, Verification: describeVerification(s),
	}
	described.Estimated, described.Unmetered = run.Usage.Total().Estimated, run.Unmetered
	if run.CostKnown() {
		described.CostUSD = &run.Spent.CostUSD
	} else if run.Agent.Usage == nil {
		for _, used := range run.Usage {
			if used.CostUnknown {
				described.Unpriced = append(described.Unpriced, used.Model)
			}
		}
		described.ChargedUSD += run.Spent.CostUSD
	}
	if pushed := s.Outputs.Pushed.Commit; pushed != "" {
		described.Links.Changes = fmt.Sprintf("%s/%s/compare/%s...%s", gitHubURL, s.Repo.FullName(), run.Checkout.Start, pushed)
	}
	if signed := s.Outputs.Receipt; signed.Made() {
		described.Receipt = Receipt{Commit: signed.Commit, KeyID: signed.Digest}
	}
	if run.Checkout.Fork {
		described.ReadOnly = "the pull request comes from a fork"
	}
	return described
}

func describeCause(s *record.Session) string {
	cause := s.Run.Cause
	switch {
	case s.Outputs.Recalled != "":
		return "the store was restored from before this session's end, so only its reports on GitHub have the details"
	case s.Outcome == roles.Cancelled:
		cause = cmp.Or(s.CancelReason, cause)
	}
	if s.Outcome != "" && slices.ContainsFunc(s.Run.Untold, func(m record.Message) bool { return m.Member }) {
		cause += "\na message that came meanwhile was not acted on; address Paddock again, and the agent gets both"
	}
	if work := s.Run.Work; work.AwaitsBundle() {
		cause += "\nthe changes could not be collected: " + work.Error +
			"\nthe workspace is kept in the worker's data directory, under sessions/" + s.ID +
			"\n\"paddock sessions publish " + s.ID + "\" and \"paddock sessions export " + s.ID + "\" try again"
	}
	return strings.TrimSpace(cause)
}

func describeWork(s *record.Session) Work {
	work, out, pull := s.Run.Work, s.Outputs, int(s.Outputs.Pull.ID)
	turnDue := s.Run.Outcome == "" && s.Outcome == "" // An earlier turn's work is not the session's result.
	if turnDue || work.State != record.Bundled && work.State != record.Unchanged && pull == 0 {
		return Work{}
	}
	described := Work{
		Branch: s.Run.Checkout.Branch, Unchanged: work.State == record.Unchanged && pull == 0,
		Pushed: out.Push.Commit != "" || pull != 0, Pull: pull, Changes: out.Pushed, Forced: out.Forced, Stopped: work.Stopped,
		Held: work.Held, Omitted: work.Omitted,
		WorkspaceKept: work.Partial && !s.Expired(record.BundleStream),
		ApprovedBy:    out.ApprovedBy, Unpublished: out.Push.Abandoned, InheritedFrom: s.Run.InheritedFrom,
	}
	if s.Previewed() {
		described.Preview = &out.Preview
	}
	switch {
	case work.State != record.Bundled || len(work.Held) > 0 || s.Pushable() || described.Pushed || s.Asks():
	case s.Outcome == roles.Cancelled:
		described.Unpublished = "the session was cancelled"
	case out.KeepOnly:
		described.Unpublished = "they were collected later, for an export"
	default:
		described.Unpublished = "the agent did not finish"
	}
	return described
}

func unwritten(s *record.Session) []string {
	var sentences []string
	add := func(failure string, write record.Write) {
		if write.Abandoned != "" {
			sentences = append(sentences, failure+": "+write.Abandoned)
		}
	}
	for _, post := range s.Run.Tools.Posts {
		add("The agent's call of "+string(post.Kind)+" could not be sent", post.Write)
	}
	for _, reply := range s.Run.Tools.Replies {
		add(fmt.Sprintf("The agent's reply in review thread %d did not go through", reply.Thread), reply.Write)
	}
	out := s.Outputs
	add("The pull request could not be opened", out.Pull)
	add("The pull request's draft state could not be set", out.Draft)
	add("The commits were pushed without a signature that GitHub accepts", out.Signed)
	add("The receipt could not be signed", out.Receipt)
	add("The pull request's description could not be updated", out.Description)
	add("The label could not be removed", out.Label)
	add("The check run could not be written", out.Check)
	add("The check run on the pull request could not be written", out.HeadCheck)
	add("The comment with the result could not be written", out.Result)
	add("The status comment could not be written", out.Status)
	return sentences
}
