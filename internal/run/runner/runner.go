// Package runner runs one command, or a role's agent, in the role's sandbox. It assembles the
// policy, the gateway and the environment, and probes the sandbox before anything else runs there.
// It knows nothing of GitHub's API or of the queue.
//
// Every sandbox of a job comes from one launcher, which is given a description of the child to open.
package runner

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/skills"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

var errTimedOut = errors.New("the role's timeout has passed")

// Runner runs jobs under one operator's settings. It is safe for concurrent use.
type Runner struct {
	config *config.Config
}

// New returns a runner that takes credentials, hosts and hidden paths from the operator's file.
func New(cfg *config.Config) *Runner {
	return &Runner{config: cfg}
}

// Job is a role and the place where it works.
type Job struct {
	Role roles.Role
	// Session tags the job's telemetry. It may be empty.
	Session string
	// Dir is the workspace.
	Dir string
	// Throwaway and ReadOnlyMounts are those of [sandbox.Spec].
	Throwaway      bool
	ReadOnlyMounts []string
	// Build is the image of a role that builds one: see [Runner.ParseBuild]. Without it, a Dir that
	// is not Throwaway is where the definition is read.
	Build *sandbox.Build
	// TempDir is where the job keeps its home, its socket and its other files while it runs. It
	// should lie under a hidden path. The default is a directory in the system's, which is hidden too.
	TempDir string
	// Secrets, if not nil, holds further values to keep out of the sandbox and its output, and
	// receives every real value that the job uses.
	Secrets *secret.Set
	// Decisions, if not nil, gets every policy decision as it is made, as one line of JSON in one
	// Write. A request waits for that Write, and a failed one changes nothing.
	Decisions io.Writer
	// Budget caps what the agent may consume.
	Budget agent.Budget
	// Tools returns what does the work of the role's built-in tools. If it is nil the job has none.
	Tools func(ToolGuard) mcp.Backend
	// SkillAccess, if not nil, opens private repositories to the role's skills.
	SkillAccess skills.Access
	// Needs is what the workspace's first commit asks for. [Runner.RunAgent] fetches that, and runs the
	// role's setup commands, only with a Setup, which needs GitHub.
	Needs workspace.Needs
	Setup *Setup
	// GitHub is nil for a job that has no token.
	GitHub *GitHub
	// BeforeAgent, if not nil, is called once by [Runner.RunAgent], after set-up and just before the
	// agent starts. Its error stops the run.
	BeforeAgent func(context.Context) error
}

// GitHub is a job's access to one repository on the operator's GitHub.
type GitHub struct {
	// Repo is "owner/name", and Number is the issue or pull request that the job is about.
	Repo   string
	Number int
	// Branch is the one that the workspace is on.
	Branch string
	// Token returns a token that is valid now.
	Token func(ctx context.Context) (string, error)
	// ReadRepos holds the same for each other repository, by "owner/name", that the job may fetch.
	ReadRepos map[string]func(ctx context.Context) (string, error)
	// Pacer, if not nil, holds the API requests that pass the gateway to the installation's rate limits.
	Pacer gateway.Pacer
	// CheckPush judges a push to Branch. When it is nil the gateway refuses every push.
	CheckPush func(ctx context.Context, oldSHA, newSHA string, pack io.Reader) error
	// BotName and BotEmail are the author of the job's commits.
	BotName, BotEmail string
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
	// Posture is zero unless a sandbox opened.
	Posture   sandbox.Posture
	Probes    []sandbox.Probe
	Decisions policy.Summary
	Skills    []roles.PinnedSkill
	Setup     workspace.Preparation
}

// Run runs cmd in the role's sandbox, and does not redact its output. A command that fails or times
// out is no error: an error says that the sandbox failed, or is ctx's. A failure to clean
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
	defer tools.close()
	box, err := tools.open(ctx, mainChild(l, cmd.Args[0], nil), &result)
	if err != nil {
		return result, err
	}
	defer box.close(ctx)

	timed, cancel := context.WithTimeoutCause(ctx, job.Role.Timeout, errTimedOut)
	defer cancel()
	if result.Exit, err = box.Run(timed, cmd); timedOut(timed, err) {
		result.TimedOut, err = true, nil
	}
	return result, err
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
	box, err := openOffline(ctx, l, cmd.Args[0])
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer box.close(ctx)
	return box.Run(ctx, cmd)
}

// Posture says what the sandbox of one of the role's sessions would stop, without opening it.
func (r *Runner) Posture(role roles.Role) sandbox.Posture {
	spec := r.spec(Job{Role: role, Dir: "/workspace", Throwaway: true, GitHub: &GitHub{}})
	spec.Socket = "socket"
	return withServers(withTelemetry(sandbox.Describe(spec), r.config.Telemetry), role)
}

// spec returns the part of a job's Spec that needs nothing to be created.
func (r *Runner) spec(job Job) sandbox.Spec {
	spec := job.Role.Sandbox.Spec()
	spec.Workspace, spec.Throwaway = job.Dir, job.Throwaway
	spec.ReadOnlyMounts, spec.Engine = slices.Clone(job.ReadOnlyMounts), r.config.Engine()
	spec.Hidden = append(r.config.HiddenPaths(), defaultTempDir())
	for _, name := range job.Role.Credentials {
		spec.Credentials = append(spec.Credentials, sandbox.Credential{Name: name, Hosts: r.config.Credentials[name].Hosts})
	}
	if layout, _ := spec.Layout(); layout.Brokered { // newLauncher reports an unknown mode
		spec.Programs = append(spec.Programs, job.Role.Servers()...)
	}
	if job.GitHub != nil {
		spec.Credentials = append(spec.Credentials, sandbox.Credential{Name: tokenVariable, Hosts: gitHubHosts(r.config.GitHub)})
	}
	return spec
}
