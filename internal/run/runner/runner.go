// Package runner runs one command, or a role's agent, in the role's sandbox. It assembles the
// policy, the gateway and the environment, and probes the sandbox before anything else runs there.
// It knows nothing of GitHub's API or of the queue.
//
// Every sandbox of a job comes from one launcher, which is given a description of the child to open.
package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

var errTimedOut = errors.New("the role's timeout has passed")

// Runner runs jobs under one operator's settings. It is safe for concurrent use.
type Runner struct {
	settings Settings
}

// New returns a runner that has the given settings.
func New(settings Settings) *Runner {
	return &Runner{settings: settings}
}

// Result is how a job went. Beside an error it holds whatever was learnt before the error.
type Result struct {
	// Exit is zero unless the command ran to its end.
	Exit     sandbox.Exit
	TimedOut bool
	// AgentStarted says that set-up is over and the agent's process was started, so the workspace may hold work.
	AgentStarted bool
	// Agent is set by [Runner.RunAgent] only. Its Failure covers a timeout, the budget and a lack of memory too.
	Agent agent.Result
	// Conversation is zero for an agent that cannot resume. It may hold secrets.
	Conversation agent.Conversation
	// Worked is how much of the role's timeout the agent and its set-up took.
	Worked time.Duration
	// Posture is zero unless a sandbox opened.
	Posture   sandbox.Posture
	Probes    []sandbox.Probe
	Decisions policy.Summary
	Skills    []roles.PinnedSkill
	Setup     workspace.Preparation
	// FailedServers are the role's MCP servers that were asked for something and never answered.
	FailedServers []roles.FailedServer
}

// Run runs cmd in the role's sandbox, and does not redact its output. A command that fails or times
// out is no error: an error says that the sandbox or a service failed, or is ctx's. A failure to clean
// up afterwards is never an error, and goes to ctx's logger.
func (r *Runner) Run(ctx context.Context, job Job, cmd sandbox.Cmd) (result Result, err error) {
	l, err := r.newLauncher(job)
	if err != nil {
		return result, err
	}
	defer func() { result.Decisions = l.close(ctx) }()
	tools, err := newToolset(ctx, l)
	if err != nil {
		return result, err
	}
	opened, err := tools.open(ctx, mainChild(l, cmd.Args[0], nil), &result)
	if err != nil {
		return result, err
	}
	defer opened.close(ctx)

	timed, err := opened.begin(ctx, l)
	if err != nil {
		return result, err
	}
	cmd.Path = job.Role.Path
	if result.Exit, err = opened.Run(timed, cmd); timedOut(timed, err) {
		result.TimedOut, err = true, nil
	}
	return result, cmp.Or(err, opened.endedServices(ctx))
}

// begin starts the role's services, and returns a context that ends with what is left of its timeout.
func (c *openChild) begin(ctx context.Context, l *launcher) (timed context.Context, _ error) {
	timed, cancel := context.WithTimeoutCause(ctx, l.job.Role.Timeout-l.job.Agent.Worked, errTimedOut)
	c.cleanup.add(func() error { cancel(); return nil })
	return timed, c.startServices(timed, l)
}

// timedOut reports whether err came of the role's timeout.
func timedOut(ctx context.Context, err error) bool {
	return errors.Is(err, context.DeadlineExceeded) && errors.Is(context.Cause(ctx), errTimedOut)
}

// RunOffline runs cmd in a fresh sandbox that has no network, no credentials and none of the role's
// environment. It runs no probes, and only ctx limits its time. For a role with an image that is a jail
// with the host's own git, unless the host cannot make one.
func (r *Runner) RunOffline(ctx context.Context, job Job, cmd sandbox.Cmd) (sandbox.Exit, error) {
	l, err := r.newLauncher(job)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer l.close(ctx)
	opened, err := openOffline(ctx, l, cmd.Args[0])
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer opened.close(ctx)
	return opened.Run(ctx, cmd)
}

// Posture says what the sandbox of one of the role's sessions would stop, without opening it.
func (r *Runner) Posture(role roles.Role) sandbox.Posture {
	spec := r.spec(Job{Role: role, GitHub: &GitHub{}, Workspace: Workspace{Dir: "/workspace", Throwaway: true}})
	spec.Socket = "socket"
	return wholePosture(sandbox.Describe(spec), role, r.settings.Telemetry)
}

// spec returns the part of a job's Spec that needs nothing to be created.
func (r *Runner) spec(job Job) sandbox.Spec {
	spec := job.Role.Sandbox.Spec()
	spec.Workspace, spec.Throwaway = job.Workspace.Dir, job.Workspace.Throwaway
	spec.WorkspaceAt, spec.Lower = job.Workspace.At, job.Workspace.Lower
	spec.ReadOnlyMounts, spec.Engine = slices.Clone(job.Workspace.ReadOnlyMounts), r.settings.Engine
	spec.Hidden = append(slices.Clone(r.settings.HiddenPaths), defaultTempDir())
	for _, name := range job.Role.Credentials {
		spec.Credentials = append(spec.Credentials, sandbox.Credential{Name: name, Hosts: r.settings.CredentialHosts(name), API: r.settings.CredentialAPI(name)})
	}
	if layout, _ := spec.Layout(); layout.Brokered { // newLauncher reports an unknown mode
		spec.Programs = append(spec.Programs, job.Role.Servers()...)
	}
	if job.GitHub != nil {
		spec.Credentials = append(spec.Credentials, sandbox.Credential{Name: tokenVariable, Hosts: gitHubHosts(r.settings.GitHub)})
	}
	return spec
}
