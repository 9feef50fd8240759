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
	setup := newPreparation(l)
	running, stop := untilSpent(ctx, l.job.Meter)
	defer stop()
	err = prepareAndRun(running, l, setup, prompt, &lenientWriter{w: transcript}, &result)
	result.Setup, result.Decisions = setup.result(), l.close(ctx)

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
	reported.Failure = strings.TrimSpace(reported.Failure + "\n" + result.serviceFailure)
	// Decoding the agent's output can bring back a secret that its encoding hid.
	reported.Summary, reported.Failure = l.job.Secrets.Redact(reported.Summary), l.job.Secrets.Redact(reported.Failure)
	return result, err
}

// prepareAndRun fills in result as it goes. It returns [errTimedOut] if the role's timeout cut it short.
func prepareAndRun(ctx context.Context, l *launcher, setup *preparation, prompt string, transcript io.Writer, result *Result) error {
	tools, err := newToolset(ctx, l)
	if err != nil {
		return err
	}
	defer tools.close()
	descriptor, known := agent.Lookup(l.job.Role.Agent.Kind)
	if !known {
		return fmt.Errorf("this Paddock knows no agent of kind %q; upgrade it, or change the role's agent.kind", l.job.Role.Agent.Kind)
	}
	process := newAgent(l, descriptor, tools, "")
	if err := setup.fetch(ctx); err != nil {
		return err
	}
	main := agentChild(ctx, l, descriptor, process, setup.cacheEnv())
	guidance, err := installGuidance(l, &main)
	if err != nil {
		return err
	}
	images, err := installImages(l, &main)
	if err != nil {
		return err
	}
	opened, err := tools.open(ctx, main, result)
	if err != nil {
		return err
	}
	defer opened.close(ctx)

	began := time.Now()
	defer func() { result.Worked = time.Since(began) }()
	timed, cancel := context.WithTimeoutCause(ctx, l.job.Role.Timeout-l.job.Agent.Worked, errTimedOut)
	defer cancel()
	if err := opened.startServices(timed, l); err != nil {
		return err
	}
	home := countHome(l)
	briefing, err := setup.finish(timed, opened)
	briefing += setup.conclude(home)
	if ended := opened.endedServices(ctx); ended != nil {
		return errors.Join(err, ended)
	}
	if err == nil && timed.Err() == nil && l.job.Agent.BeforeStart != nil {
		if err := l.job.Agent.BeforeStart(*result); err != nil {
			return err
		}
	}
	if err = cmp.Or(err, timed.Err()); err == nil {
		// The guidance and the skills have other paths in each turn.
		before, after := guidance, images+tools.skills.prompt(descriptor)+briefing+servicesBriefing(l.job.Role)
		err = converse(l, descriptor, prompt, result, func(conversation, prompt string) error {
			process := newAgent(l, descriptor, tools, conversation)
			return runAgent(timed, opened, descriptor, process, l.job, process.Input(before+prompt+after), transcript, result)
		})
	}
	if ended := opened.endedServices(ctx); ended != nil {
		result.serviceFailure = ended.Error()
	}
	if timedOut(timed, err) {
		return errTimedOut
	}
	return err
}

// converse calls run with the conversation that the job resumes, if any, and reads back what the agent has
// made of it. An agent that fails before the model has answered is given the whole prompt instead.
func converse(l *launcher, descriptor agent.Descriptor, prompt string, result *Result, run func(conversation, prompt string) error) error {
	if !descriptor.Resumes() {
		return run("", prompt)
	}
	home, resume := l.layout.HostHome, l.job.Agent.Resume
	defer func() { result.Conversation = descriptor.Conversations.Read(home) }()
	if resume.ID != "" && descriptor.Conversations.Restore(home, resume.Conversation) == nil {
		if descriptor.Conversations.StepsOnly {
			return run(resume.ID, prompt)
		}
		err := run(resume.ID, resume.Prompt)
		asked := l.job.Meter.Read().Used != nil || l.job.Meter.Spent().Err() != nil
		if usage := result.Agent.Usage; err != nil || result.Agent.Failure == "" || asked || usage != nil && usage.Tokens() > 0 {
			return err
		}
		if err := descriptor.Conversations.Remove(home, resume.ID); err != nil {
			return err
		}
	}
	return run("", prompt)
}

// runAgent returns no error for an agent that was stopped at its budget, or after it had finished.
func runAgent(ctx context.Context, opened *openChild, descriptor agent.Descriptor, process agent.Agent, job Job, input string, transcript io.Writer, result *Result) error {
	stderr := tail.Buffer{Limit: agent.MaxSummary}
	running, monitor := agent.Watch(ctx, process, job.Agent.Budget)
	cmd := sandbox.Cmd{Args: process.Args(), Path: job.Role.Path, Stderr: io.MultiWriter(&stderr, transcript)}
	run := opened.runRedacted
	var done func()
	if peer, ok := process.(agent.Peer); ok {
		steps := opened.secrets.Writer(transcript) // Joining a peer's output can make a secret whole.
		defer steps.Close()
		cmd.Stdin, cmd.Stdout = peer.Open(steps), monitor
		run, done = cancelFirst(peer, run), tellPeer(monitor.Working(), peer, job.Agent.Inbox)
	} else {
		cmd.Stdout = io.MultiWriter(monitor, transcript)
		cmd.Stdin, done = openInput(monitor.Working(), descriptor, job.Agent.Inbox, input)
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

func newAgent(l *launcher, descriptor agent.Descriptor, tools *toolset, conversation string) agent.Agent {
	role := l.job.Role
	var heard func()
	if inbox := l.job.Agent.Inbox; inbox != nil {
		heard = inbox.Heard
	}
	dir := l.spec.WorkspaceAt
	if dir == "" {
		dir, _ = filepath.EvalSymlinks(l.spec.Workspace) // No sandbox opens without it.
	}
	return descriptor.New(agent.Options{
		Command: role.Agent.Command, Model: role.Agent.Model, MaxTurns: role.Agent.MaxTurns, MaxCostUSD: l.job.Agent.Budget.CostUSD,
		BaseURL: role.Env[descriptor.Provider.BaseURLVariable], Credentials: role.Credentials,
		MCP: tools.agentServers(), MCPStartTimeout: startTimeout(role), MCPResultBytes: mcp.WholeResultBytes,
		Gateway: l.layout.Placeholders, WebSearch: slices.Contains(role.Sandbox.Network.ProviderTools, modelapi.WebSearch),
		Shell: role.Shell, Plugin: tools.skills.plugin, Images: imagePaths(l, conversation != "" && !descriptor.Conversations.StepsOnly),
		Permissions: agentPermissions(l.spec, l.layout), Dir: dir, Home: l.layout.HostHome, Resume: conversation, Heard: heard,
	})
}

// withAgent adds to a posture what the role's agent changes about it.
func withAgent(posture sandbox.Posture, kind agent.Kind) sandbox.Posture {
	if descriptor, _ := agent.Lookup(kind); descriptor.LoadsWorkspace {
		posture.Widenings = append(slices.Clip(posture.Widenings), "the agent may obey the instructions and run the hooks that it finds in the workspace, even a pull request's")
	}
	return posture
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
