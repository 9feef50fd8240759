package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/sandbox"
)

// RunAgent is [Runner.Run] for the role's agent. Both of its output streams go to transcript, and
// neither that nor the result holds a real secret. A failure to write there does not stop the agent.
func (r *Runner) RunAgent(ctx context.Context, job Job, prompt string, transcript io.Writer) (Result, error) {
	l, err := r.newLauncher(job)
	if err != nil {
		return Result{}, err
	}
	var result Result
	t := &turn{launcher: l, setup: newPreparation(l), transcript: &lenientWriter{w: transcript}, result: &result}
	running, stop := untilSpent(ctx, l.job.Meter)
	defer stop()
	err = t.run(running, prompt)
	result.Setup, result.Decisions = t.setup.result(), l.close(ctx)

	reported := &result.Agent
	if l.layout.Placeholders {
		reported.Usage = nil // Only the meter's count is believed.
	}
	switch spent := context.Cause(l.job.Meter.Spent()); {
	case spent != nil && ctx.Err() == nil && (err == nil || running.Err() != nil):
		// However the agent took the refusal, its work was cut short.
		reported.Failure, reported.OverBudget, err = "the agent was stopped because "+spent.Error(), true, nil
	case errors.Is(err, errTimedOut):
		stopped := "set-up"
		if result.AgentStarted {
			stopped = "the agent"
		}
		reported.Failure = fmt.Sprintf("%s was stopped after %s; raise the role's timeout if it needs longer", stopped, job.Role.Timeout)
		result.TimedOut, err = true, nil
	case errors.Is(err, exec.ErrNotFound) && !job.Role.Sandbox.Mode.TakesImage(): // An image's error has its remedy.
		err = fmt.Errorf("%w; install the agent on Paddock's PATH", err)
	}
	if err != nil {
		reported.Failure = err.Error()
	}
	reported.Failure = strings.TrimSpace(reported.Failure + "\n" + t.serviceFailure)
	// Decoding the agent's output can bring back a secret that its encoding hid.
	reported.Summary, reported.Failure = l.job.Secrets.Redact(reported.Summary), l.job.Secrets.Redact(reported.Failure)
	return result, err
}

// turn is one call of [Runner.RunAgent].
type turn struct {
	launcher   *launcher
	setup      *preparation
	transcript io.Writer
	// result is filled in as the turn goes.
	result *Result
	// serviceFailure is about the services that ended while the agent ran.
	serviceFailure string

	descriptor agent.Descriptor
	tools      *toolset
	opened     *openChild
}

// run returns [errTimedOut] if the role's timeout cut it short.
func (t *turn) run(ctx context.Context, prompt string) error {
	l := t.launcher
	before, after, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer t.opened.close(ctx)
	noteMissingToolchains(ctx, t.opened, l.job.Role, t.result)

	began := time.Now()
	defer func() { t.result.Worked = time.Since(began) }()
	timed, err := t.opened.begin(ctx, l)
	if err != nil {
		return err
	}
	briefing, err := t.setup.finish(timed, t.opened)
	if ended := t.opened.endedServices(ctx); ended != nil {
		return errors.Join(err, ended)
	}
	if err == nil && timed.Err() == nil && l.job.Agent.BeforeStart != nil {
		if err := l.job.Agent.BeforeStart(*t.result); err != nil {
			return err
		}
	}
	if err = cmp.Or(err, timed.Err()); err == nil {
		err = t.converse(timed, before, prompt, after+briefing+servicesBriefing(l.job.Role)+boxBriefing(l.layout))
	}
	if ended := t.opened.endedServices(ctx); ended != nil {
		t.serviceFailure = ended.Error()
	}
	if timedOut(timed, err) {
		return errTimedOut
	}
	if afterEnd := l.job.Agent.AfterEnd; err == nil && afterEnd != nil && t.opened.runsGit() {
		afterEnd(ctx, t.opened.runStep)
	}
	return err
}

// open opens the agent's sandbox, and returns the texts that tell of its materials before and after the prompt.
func (t *turn) open(ctx context.Context) (before, after string, err error) {
	l := t.launcher
	if t.tools, err = newToolset(ctx, l); err != nil {
		return "", "", err
	}
	var known bool
	if t.descriptor, known = agent.Lookup(l.job.Role.Agent.Kind); !known {
		return "", "", fmt.Errorf("this Paddock knows no agent of kind %q; upgrade it, or change the role's agent.kind", l.job.Role.Agent.Kind)
	}
	if err := t.setup.fetch(ctx); err != nil {
		return "", "", err
	}
	main := agentChild(ctx, l, t.descriptor, t.newAgent("", nil), t.setup.cacheEnv())
	if before, err = installGuidance(l, &main); err != nil {
		return "", "", err
	}
	if after, err = installImages(l, &main); err != nil {
		return "", "", err
	}
	t.opened, err = t.tools.open(ctx, main, t.result)
	return before, after + t.tools.skills.prompt(t.descriptor), err
}

// converse runs the agent on the conversation that the job resumes, if any, and reads back what it has made
// of that. An agent that fails before the model has answered is run again on the whole prompt. Every prompt
// goes between before and after, since the materials have other paths in each turn.
func (t *turn) converse(ctx context.Context, before, whole, after string) error {
	job, home, conversations := t.launcher.job, t.launcher.layout.HostHome, t.descriptor.Conversations
	inbox, resume := &retelling{inbox: job.Agent.Inbox}, job.Agent.Resume
	run := func(conversation, prompt string) error {
		inbox.rewind()
		return t.runAgent(ctx, t.newAgent(conversation, inbox.Heard), before+prompt+after, inbox)
	}
	if !t.descriptor.Resumes() {
		return run("", whole)
	}
	defer func() { t.result.Conversation = conversations.Read(home) }()
	if resume.ID == "" || conversations.Restore(home, resume.Conversation) != nil {
		return run("", whole)
	}
	if conversations.StepsOnly {
		return run(resume.ID, whole)
	}
	err := run(resume.ID, resume.Prompt)
	reported := t.result.Agent
	asked := job.Meter.Read().Used != nil || job.Meter.Spent().Err() != nil || reported.Usage != nil && reported.Usage.Tokens() > 0
	if err != nil || reported.Failure == "" || asked {
		return err
	}
	if err := conversations.Remove(home, resume.ID); err != nil {
		return err
	}
	return run("", whole)
}

// runAgent returns no error for an agent that was stopped at its budget, or after it had finished.
func (t *turn) runAgent(ctx context.Context, process agent.Agent, prompt string, inbox Inbox) error {
	job, result := t.launcher.job, t.result
	input := process.Input(prompt)
	stderr := tail.Buffer{Limit: agent.MaxSummary}
	cmd := sandbox.Cmd{Args: process.Args(), Path: job.Role.Path, Stderr: io.MultiWriter(&stderr, t.transcript)}
	running, monitor := agent.Watch(ctx, process, job.Agent.Budget)
	run := t.opened.runRedacted
	var done func()
	if peer, ok := process.(agent.Peer); ok {
		steps := job.Secrets.Writer(t.transcript) // Joining a peer's output can make a secret whole.
		defer steps.Close()
		cmd.Stdin, cmd.Stdout = peer.Open(steps), monitor
		run, done = cancelFirst(peer, run), tellPeer(monitor.Working(), peer, inbox)
	} else {
		cmd.Stdout = io.MultiWriter(monitor, t.transcript)
		cmd.Stdin, done = openInput(monitor.Working(), t.descriptor, inbox, input)
	}
	defer done()
	exit, err := run(running, cmd)
	result.AgentStarted = !errors.Is(err, exec.ErrNotFound)
	if err == nil {
		reported := monitor.Exited(exit.Code)
		if reported.Failure != "" && exit.OutOfMemory {
			reported.Failure = errOutOfMemory.Error()
		} else if reported.Failure != "" && reported.Summary == "" {
			reported.Summary = stderr.String()
		}
		result.Exit, result.Agent = exit, reported
		return nil
	}

	byMonitor := errors.Is(err, context.Canceled) && !errors.Is(ctx.Err(), context.Canceled)
	var finished bool
	result.Agent, finished = monitor.Stopped()
	if byMonitor || finished && (timedOut(ctx, err) || errors.Is(err, sandbox.ErrEngineAway)) {
		return nil
	}
	return err
}

func (t *turn) newAgent(conversation string, heard func()) agent.Agent {
	l, role := t.launcher, t.launcher.job.Role
	dir := l.spec.WorkspaceAt
	if dir == "" {
		dir, _ = filepath.EvalSymlinks(l.spec.Workspace) // No sandbox opens without it.
	}
	var temp string
	if role.Env["TMPDIR"] == "" && !l.layout.Brokered && subpath.Within(l.layout.Home, l.layout.Temp) {
		temp = l.layout.Temp
	}
	return t.descriptor.New(agent.Options{
		Command: role.Agent.Command, Model: role.Agent.Model, MaxTurns: role.Agent.MaxTurns, MaxCostUSD: l.job.Agent.Budget.CostUSD,
		BaseURL: role.Env[t.descriptor.Provider.BaseURLVariable], Credentials: role.Credentials,
		MCP: t.tools.agentServers(), MCPStartTimeout: startTimeout(role), MCPResultBytes: mcp.WholeResultBytes,
		Gateway: l.layout.Placeholders, WebSearch: slices.Contains(role.Sandbox.Network.ProviderTools, modelapi.WebSearch),
		Shell: role.Shell, Plugin: t.tools.skills.plugin, Images: imagePaths(l, conversation != "" && !t.descriptor.Conversations.StepsOnly),
		Permissions: agentPermissions(l.spec, l.layout), Dir: dir, Home: l.layout.HostHome, TempAroundHome: temp, Resume: conversation, Heard: heard,
	})
}

func agentPermissions(spec sandbox.Spec, layout sandbox.Layout) agent.Permissions {
	switch {
	case spec.Enforcer == sandbox.ClaudeCode:
		return agent.SetBySandbox
	case !layout.Confined && os.Geteuid() == 0:
		return agent.AllowTools
	default:
		return agent.SkipChecks
	}
}

// lenientWriter lets several goroutines share w, and hides its errors from them.
type lenientWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lenientWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.w.Write(p)
	return len(p), nil
}
