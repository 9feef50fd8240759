package record

import (
	"cmp"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// Result is what a step, or a part of one, has done or learnt. Its text must hold no secret.
type Result interface {
	apply(*Session)
}

// Apply writes a result into the session.
func Apply(s *Session, result Result) { result.apply(s) }

// maxInterruptions lets an agent that was interrupted start once more.
const maxInterruptions = 2

// Leased begins each pass over the steps.
type Leased struct {
	// MayBeStale says that the record is older than the process, so it may come from a backup.
	MayBeStale bool
}

func (r Leased) apply(s *Session) {
	run := &s.Run
	s.pass = pass{mayBeStale: r.MayBeStale && s.Cancellable() && s.Outputs.Recalled == ""}
	run.Charged, run.AtRisk = run.Charged.Plus(run.AtRisk), Spending{}
	if s.State == Running && run.Outcome == "" && s.CancelReason == "" && run.Turns-run.Continued-run.Excused >= maxInterruptions {
		run.Outcome, run.Cause = roles.Failed, "Paddock was stopped twice while the agent ran"
	}
}

// RoleChanged gives a session that has waited its role as that stands now.
type RoleChanged struct{ Role roles.Role }

func (r RoleChanged) apply(s *Session) { s.Role = r.Role }

// Located has the commit on which to show a session that has not begun.
type Located struct{ Checkout Checkout }

func (r Located) apply(s *Session) {
	// An interrupted turn's workspace can only be read against the commit from which it began.
	if s.Run.Turns == 0 {
		s.Run.Checkout = r.Checkout
	}
}

// Preparing says that a turn's workspace is about to be made ready.
type Preparing struct {
	At time.Time
	// Work is what the turn goes on from. It is zero for one that begins with the branch as GitHub has it.
	Work Work
	// Bundle is the session whose bundle has that, if any.
	Bundle      string
	Checkout    Checkout
	Build       *sandbox.Build
	Permissions tokens.Permissions
	Withheld    []string
}

func (r Preparing) apply(s *Session) {
	run := &s.Run
	start, lastPush := r.Checkout.Start, run.Work.Replaceable
	r.Checkout.Pushed = lastPush != "" && start == lastPush || run.Checkout.Pushed && start == run.Checkout.Start
	s.pass.prepared = r.At
	if run.Turns == 0 {
		run.Started = r.At
	}
	run.Checkout, run.Build, run.Token.Permissions, run.Work = r.Checkout, r.Build, r.Permissions, r.Work
	run.Token.Withheld = r.Withheld
	if r.Bundle != "" && r.Bundle != s.ID {
		run.InheritedFrom = r.Bundle
	}
	run.Verification = Verification{Earlier: run.Verification.Earlier, Mending: run.Verification.Mending}
}

// Prepared is the result of [Prepare].
type Prepared struct {
	Bot       Author
	Needs     workspace.Needs
	Workspace string
}

func (r Prepared) apply(s *Session) {
	s.Run.Bot, s.Run.Needs, s.Run.Work.Workspace = r.Bot, r.Needs, r.Workspace
}

// TurnBegan is saved before a turn's sandbox opens, so that a turn which keeps ending the service is not begun for ever.
type TurnBegan struct{}

func (TurnBegan) apply(s *Session) {
	s.Run.Turns++
	s.Run.Token.Issued++
	s.pass.keepOnly(Recall, Prepare)
}

// AgentStarting is saved after set-up and before the agent starts. It has what a crash must not lose.
type AgentStarting struct {
	Tokens    []tokens.Sealed
	AtRisk    Spending
	Grants    string
	Unmetered []string
	Posture   sandbox.Posture
	Probes    []sandbox.Probe
}

func (r AgentStarting) apply(s *Session) {
	work := &s.Run.Work
	s.Run.Posture, s.Run.Probes = r.Posture, r.Probes
	s.Run.Unmetered = union(s.Run.Unmetered, r.Unmetered)
	s.Run.Grants, work.Used, work.Running, work.Saved = r.Grants, true, true, work.Restorable()
	if s.Run.AtRisk = r.AtRisk; s.MayPush() {
		work.State, work.Held, s.Run.Token.Sealed = InWorkspace, nil, append(s.Run.Token.Sealed, r.Tokens...)
	}
}

// Metered is all that the session has used so far, with the gateway's count for the turn that is running.
type Metered struct {
	Usage meter.Usage
	// AtRisk is for the requests that are under way.
	Spent, AtRisk Spending
}

func (r Metered) apply(s *Session) {
	s.Run.Usage, s.Run.Spent, s.Run.AtRisk = r.Usage, r.Spent, r.AtRisk
}

// AgentPushing is saved before a push of the agent's own goes through.
type AgentPushing struct{ Commit string }

func (r AgentPushing) apply(s *Session) { s.Run.Work.Replaceable = r.Commit }

// TurnEnded is what a turn showed, however it ended.
type TurnEnded struct {
	At time.Time
	// Outcome is empty if the agent did not run to an end of its own.
	Outcome  roles.Outcome
	Cause    string
	Agent    agent.Result
	Tools    Tools
	OverDisk bool
	// Worked is how much of the role's timeout the turn took, and Heard how many of the untold messages reached the agent.
	Worked time.Duration
	Heard  int
	// Charged is for what the agent used and did not report.
	Charged Spending
	// Writes and Pushes include those of earlier turns.
	Writes, Pushes int64

	Setup         workspace.Preparation
	Skills        []roles.PinnedSkill
	FailedServers []roles.FailedServer
	Posture       sandbox.Posture
	Probes        []sandbox.Probe
	Decided       Decided
}

func (r TurnEnded) apply(s *Session) {
	run := &s.Run
	run.Duration, run.Worked = run.Duration+r.At.Sub(s.pass.prepared), run.Worked+r.Worked
	run.Outcome, run.Cause, run.Agent, run.Tools, run.Rested = r.Outcome, r.Cause, r.Agent, r.Tools, r.rested()
	if r.Outcome != "" { // An interrupted turn is told everything again.
		run.Told, run.Untold, run.Work.Running = slices.Concat(run.Told, run.Untold[:r.Heard]), run.Untold[r.Heard:], false
	}
	// If this turn's sandbox never opened, the work is still that of the earlier one.
	if len(r.Posture.Rows) > 0 || len(run.Posture.Rows) == 0 {
		run.Setup, run.Skills, run.Posture, run.Probes = r.Setup, r.Skills, r.Posture, r.Probes
	}
	for _, server := range r.FailedServers {
		if !slices.ContainsFunc(run.FailedServers, func(known roles.FailedServer) bool { return known.Name == server.Name }) {
			run.FailedServers = append(run.FailedServers, server)
		}
	}
	run.addDecisions(r.Decided)
	run.OverDisk, run.Writes, run.Pushes = r.OverDisk, r.Writes, r.Pushes
	run.Charged, run.AtRisk = run.Charged.Plus(r.Charged), Spending{}
	if usage := r.Agent.Usage; usage != nil {
		// The figures are the agent's, and must not add to a budget.
		used := meter.ModelUsage{
			Model: cmp.Or(s.Role.Agent.Model, string(s.Role.Agent.Kind)), Requests: int64(max(0, usage.Turns)),
			InputTokens: max(0, usage.InputTokens), OutputTokens: max(0, usage.OutputTokens), CostUSD: max(0, usage.CostUSD), CostUnknown: usage.CostUnknown,
		}
		run.Spent = run.Spent.Plus(used.Amount())
		used.CostUSD += r.Charged.CostUSD
		run.Usage = run.Usage.Plus(meter.Usage{used})
	}
}

// Decided is what the policy was asked in one sandbox. As a [Result] it is a verification's, which counts with the agent's.
type Decided struct {
	Decisions policy.Summary
	// Grantable and Forbidden are as in [Run].
	Grantable, Forbidden []string
}

func (r Decided) apply(s *Session) {
	r.Decisions.Probes = s.Run.Decisions.Probes // The report has those of the agent's sandbox.
	s.Run.addDecisions(r)
}

func (r *Run) addDecisions(d Decided) {
	r.Decisions, r.Grantable, r.Forbidden = r.Decisions.Plus(d.Decisions), union(r.Grantable, d.Grantable), union(r.Forbidden, d.Forbidden)
}

// Noted is the run as its worker noted it on disk when the turn ended. That stands if it was never saved.
type Noted struct{ Run Run }

func (r Noted) apply(s *Session) { s.Run = r.Run }

// TokensRevoked ends a turn.
type TokensRevoked struct {
	// ReadRepos are the other repositories for which the turn had a token.
	ReadRepos []string
	Revoked   int
	// Extra says that the token for the session's own repository was not a turn's, and has yet to be counted.
	Extra bool
}

func (r TokensRevoked) apply(s *Session) {
	token := &s.Run.Token
	if token.Issued += len(r.ReadRepos); r.Extra {
		token.Issued++
	}
	token.Revoked += r.Revoked
	token.ReadRepos = union(token.ReadRepos, r.ReadRepos)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Bundling is saved before a bundle takes the place of an earlier turn's.
type Bundling struct{}

func (Bundling) apply(s *Session) { s.Run.Work.Saved = false }

// Collected is the result of [Bundle].
type Collected workspace.Collected

func (r Collected) apply(s *Session) {
	work := &s.Run.Work
	work.State, work.Held, work.Omitted = Unchanged, r.Held, r.Omitted
	if r.Bundled {
		work.State = Bundled
	}
	work.Partial = !s.Run.OverDisk && slices.ContainsFunc(slices.Concat(r.Held, r.Omitted), workspace.Finding.LeftBehind)
	if len(r.Omitted) > 0 {
		s.Outputs.Forced = false // The operator asked before anybody knew what would be left out.
	}
	if pushed := work.Replaceable; !r.Bundled && pushed != "" && pushed != s.Run.Checkout.Start {
		work.Held = append(work.Held, workspace.Finding{
			Kind: workspace.NotFastForward, Commit: pushed,
			Detail: "the agent pushed to " + s.Run.Checkout.Branch + " and then undid that in its clone alone; see what the branch holds",
		})
	}
}

// WorkspaceAbsent is the result of [Bundle] on a worker other than the one that ran the agent.
type WorkspaceAbsent struct{}

func (WorkspaceAbsent) apply(s *Session) {
	s.Run.Work.State = WorkerAway
	s.Run.Work.Error = "the worker that ran the agent stopped before it had stored the work, and will do so if it comes back"
}

// Released is the result of [Release].
type Released struct{}

func (Released) apply(s *Session) { s.State = Publishing }

// rested reports whether an agent ended its turn when it chose to.
func (r TurnEnded) rested() bool {
	return r.Outcome != "" && r.Outcome != roles.TimedOut && r.Agent.Failure == ""
}
