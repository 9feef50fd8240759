package session

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/text/prompt"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// turn is one run of the agent, with all that it needs.
type turn struct {
	scope
	job       runner.Job
	draft     prompt.Session
	prompt    string
	allowance allowance
	metering  runner.Metering
	mirror    *workspace.Mirror
	tokens    *turnTokens
	tools     *tools
	// guard is nil unless the agent may push.
	guard *workspace.PushGuard
	inbox *inbox
	past  past
	// start is nil if an earlier turn made the workspace.
	start *start
	// grants is the turn's [record.Run.Grants].
	grants string
}

// newTurn mints the turn's token. The caller must run or close the turn.
func newTurn(ctx context.Context, c scope, mirror *workspace.Mirror, role roles.Role, allowance allowance, draft prompt.Session, early *earlyToken) (*turn, error) {
	s := c.lease.Session
	t := &turn{scope: c, job: c.job(s, mirror), allowance: allowance, mirror: mirror, tokens: newTurnTokens(c.worker.GitHub, s, role)}
	t.metering = c.settings.Runner.Metering(role)
	t.inbox = &inbox{lease: c.lease, secrets: c.secrets}
	t.job.Role, t.job.Agent.Budget, t.job.Agent.Worked, t.job.Agent.Inbox = role, allowance.Budget, s.Run.Worked, t.inbox
	t.job.Writes = gateway.NewWrites(s.Run.Writes, s.Run.Pushes)
	var err error
	if t.job.Agent.Guidance, err = readGuidance(ctx, c, mirror); err != nil {
		return nil, err
	}
	t.job.GitHub = t.tokens.access(s, fencedPacer{c.repo.Pacer(), c.lease})
	t.job.GitHub.Hygiene = report.Hygiene{LinkHosts: c.worker.Settings.LinkHosts}
	if role.Permissions.Allows(tokens.Contents, tokens.Write) {
		t.guard = mirror.PushGuard(c.repo.Remote(), s.Run.Checkout.Branch, s.Rules(c.secrets, c.worker.Settings.SigningEmail))
		t.guard.Resume(s.Run.Work.Replaceable)
		t.guard.Gate, t.job.GitHub.CheckPush = c.gatePush(), t.checkPush
		t.job.Agent.AfterEnd = t.gather
	}
	t.tools = attachTools(c, mirror, &t.job)
	t.tools.RequireHeard, t.inbox.onHeard = t.inbox.requireHeard, t.tools.Heard
	t.job.GitHub.BeforeDiscussion = t.tools.Taint.Set
	if draft.QuotesOutsider() || s.Run.Checkout.Fork {
		t.tools.Taint.Set(ctx)
	}
	// A person may have opened the pull request from an issue's branch, which the store does not link to the issue.
	for _, related := range []int{s.Origin.Number, s.Run.Checkout.Pull} {
		if related != 0 {
			t.tools.Taint.Inherit(ctx, related)
		}
	}
	mail, err := t.tools.MailPrompt(ctx)
	if err == nil {
		err = t.tokens.mintOwn(ctx, early.take(role.Permissions))
	}
	if err != nil {
		t.close(ctx)
		return nil, err
	}
	t.draft, t.prompt = draft, prompt.Build(draft)+mail
	return t, nil
}

func (t *turn) checkPush(ctx context.Context, oldSHA, newSHA string, pack io.Reader) error {
	if !t.lease.Current() {
		return errStoreUnreachable
	}
	if err := t.inbox.requireHeard(); err != nil {
		return err
	}
	t.inbox.mu.Lock()
	defer t.inbox.mu.Unlock()
	if err := t.guard.CheckPush(ctx, oldSHA, newSHA, pack); err != nil {
		return err
	}
	return t.save(record.AgentPushing{Commit: t.guard.Replaceable()})
}

// gather keeps the changes that the agent made outside its workspace, which would end with its sandbox.
func (t *turn) gather(ctx context.Context, run workspace.RunFunc) {
	ctx, stop := context.WithTimeout(ctx, bundleTime)
	defer stop()
	if err := workspace.Gather(ctx, t.clone(t.lease.Session), run); err != nil {
		zerolog.Ctx(ctx).Warn().Msg(t.secrets.Redact("look for work outside the workspace: " + err.Error()))
	}
}

// close revokes the turn's tokens.
func (t *turn) close(ctx context.Context) record.TokensRevoked {
	t.tools.close(ctx)
	return t.tokens.revoke(ctx)
}

// run is the step [record.Turn].
func (t *turn) run(ctx context.Context) (revoked record.Result, err error) {
	defer func() { revoked = t.close(ctx) }()
	s := t.lease.Session
	if err := t.save(record.TurnBegan{}); err != nil {
		return nil, err
	}
	logs := logs{lease: t.lease}
	defer logs.close(ctx)
	if err := t.attachSetup(&logs); err != nil {
		return nil, err
	}
	transcript, err := logs.create(record.TranscriptStream)
	if err != nil {
		return nil, err
	}
	if t.job.Decisions, err = logs.create(record.DecisionsStream); err != nil {
		return nil, err
	}
	t.job.Agent.BeforeStart = func(soFar runner.Result) error {
		t.inbox.mu.Lock()
		defer t.inbox.mu.Unlock()
		return t.save(record.AgentStarting{
			Grants: t.grants, Tokens: t.tokens.sealed(t.metering.Gateway), AtRisk: t.uncounted(nil), Unmetered: t.metering.Unmetered,
			Posture: soFar.Posture, Probes: soFar.Probes,
		})
	}

	zerolog.Ctx(ctx).Info().Str("role", s.Role.Name).Str("mode", string(s.Role.Sandbox.Mode)).Msg("agent starting")
	t.inbox.transcript = transcript
	t.attachImages(ctx)
	whole, resume := t.prompts(ctx)
	t.job.Agent.Resume = resume
	ledger := openLedger(ctx, t.scope, t.allowance.reserved, &t.inbox.mu)
	t.job.Meter = ledger.meter
	result, err := t.settings.Runner.RunAgent(ctx, t.job, whole, transcript)
	ledger.close()
	if err == nil && result.Agent.Failure != "" && !result.TimedOut {
		err = t.worker.Machine.Fault(ctx, nil) // An agent is not blamed for a disk that something else has filled.
	}
	if t.start != nil && needsSetup(t.job.Role, t.start.needs) {
		result.Setup.Cache = t.start.use
	}
	record.Apply(s, t.end(result, err))
	return nil, errors.Join(err, t.keep(ctx, result, resume))
}

// keep stores a turn's end. That comes before its tokens are revoked, which may take a while.
func (t *turn) keep(ctx context.Context, result runner.Result, resume runner.Resume) error {
	if s := t.lease.Session; s.Run.Outcome != "" {
		// Noted on disk, so that a crash during an outage of the store does not make the agent run again.
		if ended, err := t.dir.noteEndedRun(s.Run); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("the agent's result is not on disk")
		} else {
			record.Apply(s, record.Noted{Run: ended})
		}
	}
	if err := t.lease.Save(); err != nil {
		return err
	}
	if result.AgentStarted && result.Conversation.ID+resume.ID != "" {
		if err := t.saveConversation(result.Conversation, t.grants); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("the agent's conversation cannot be resumed")
		}
	}
	return nil
}

func (t *turn) attachSetup(logs *logs) (err error) {
	if t.start != nil {
		t.job.Agent.Setup = t.start.setup()
	}
	switch {
	case !needsSetup(t.job.Role, t.job.Workspace.Needs):
	case t.start == nil:
		t.job.Agent.Setup = &runner.Setup{Earlier: new(t.lease.Session.Run.Setup)}
	default:
		t.job.Agent.Setup.Log, err = logs.create(record.SetupStream)
	}
	if setup := t.job.Agent.Setup; setup != nil {
		setup.OnWork = t.past.bundle != ""
	}
	return err
}

// prompts returns all that the agent must know, and the shorter way to that if it has a conversation to resume.
func (t *turn) prompts(ctx context.Context) (whole string, resume runner.Resume) {
	s := t.lease.Session
	news := prompt.Turn{Notes: t.past.notes, Messages: t.inbox.opening()}
	all := news
	all.Earlier = quoteMessages(s, slices.Concat(t.past.told, s.Run.Told))
	whole = t.prompt + all.String()
	if t.past.conversation != "" {
		resume.Conversation = t.loadConversation(ctx, t.past.conversation, t.grants)
	}
	resume.Prompt = whole
	// Only the conversation of a turn that came to its end is sure to hold all that was said before.
	if t.past.conversation == s.ID && t.past.here && len(news.Messages) > 0 && !s.Run.Interrupted() {
		resume.Prompt = news.String()
	}
	return whole, resume
}

// end returns what a run showed. After an error the turn has no outcome of its own.
func (t *turn) end(result runner.Result, err error) record.TurnEnded {
	end := record.TurnEnded{
		At: time.Now(), Worked: result.Worked, Heard: t.inbox.told(), Agent: result.Agent, Setup: result.Setup, Skills: result.Skills,
		Posture: result.Posture, Probes: result.Probes, FailedServers: result.FailedServers,
		Decided: decided(result.Decisions, t.settings.Roles.Ceiling()),
	}
	switch {
	case err != nil:
	case result.TimedOut:
		end.Outcome, end.Cause = roles.TimedOut, result.Agent.Failure
	case result.Agent.Failure != "":
		end.Outcome, end.Cause = roles.Failed, t.allowance.explain(result.Agent)
	default:
		end.Outcome = roles.Done
	}
	if limit, ok := errors.AsType[*sandbox.LimitError](err); ok {
		end.OverDisk = limit.Limit != sandbox.LimitMemory && limit.Limit != sandbox.LimitProcesses
	}
	if result.AgentStarted {
		end.Charged = t.uncounted(result.Agent.Usage)
	}
	end.Writes, end.Pushes = t.job.Writes.Spent()
	return t.tools.Conclude(end)
}

// uncounted returns what the budgets are charged for the turn besides what was counted.
func (t *turn) uncounted(reported *agent.Usage) record.Spending {
	if t.metering.Metered {
		return record.Spending{}
	}
	return t.allowance.charge(t.job.Role, reported)
}

// decided sorts the hosts that were refused into those that an admin may allow, and the others.
func decided(decisions policy.Summary, ceiling roles.Ceiling) record.Decided {
	d := record.Decided{Decisions: decisions}
	for _, host := range decisions.Grantable {
		if ceiling.AllowsHost(host) {
			d.Grantable = append(d.Grantable, host)
		} else {
			d.Forbidden = append(d.Forbidden, host)
		}
	}
	return d
}
