package runner

import (
	"context"
	"io"
	"time"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/guidance"
	"github.com/paddock-app/paddock/internal/run/skills"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// Job is a role, the directory in which it works and what it is given. Only Role and Workspace are required.
type Job struct {
	Role      roles.Role
	Workspace Workspace
	// GitHub is nil for a job that has no token.
	GitHub *GitHub
	Tools  Tools
	Agent  AgentRun

	// Meter, if not nil, counts and limits what the job asks of models through its gateways.
	Meter *meter.Meter
	// Writes, if not nil, is what the session's earlier turns have left of its writes to GitHub.
	Writes *gateway.Writes
	// Session tags the job's telemetry.
	Session string
	// Secrets, if not nil, holds further values to keep out of the sandbox and its output, and
	// receives every real value that the job uses.
	Secrets *secret.Set
	// Decisions, if not nil, gets every policy decision as it is made, as one line of JSON in one
	// Write. A request waits for that Write, and a failed one changes nothing.
	Decisions io.Writer
}

// Workspace is where a job's files are, and what the repository there asks for.
type Workspace struct {
	Dir string
	// At is [sandbox.Spec.WorkspaceAt]. Lower, Throwaway and ReadOnlyMounts are those of [sandbox.Spec].
	At, Lower      string
	Throwaway      bool
	ReadOnlyMounts []string
	// TempDir is where the job keeps its home, its socket and its other files while it runs. It
	// should lie under a hidden path. The default is a directory in the system's, which is hidden too.
	TempDir string
	// Build is the image of a role that builds one: see [Runner.ParseBuild]. Without it, the
	// definition is read from Dir, unless that is Throwaway.
	Build *sandbox.Build
	// Needs is what the first commit asks to be fetched, which takes an [AgentRun.Setup].
	Needs workspace.Needs
}

// Tools is what serves the role's built-in tools and skills.
type Tools struct {
	// Backend returns what does the work of the built-in tools. If it is nil the job has none.
	Backend func(ToolGuard) mcp.Backend
	// SkillAccess, if not nil, opens private repositories to the role's skills.
	SkillAccess skills.Access
}

// AgentRun is the part of a job that only [Runner.RunAgent] uses.
type AgentRun struct {
	// Budget caps what the agent says that it consumes, in a mode that has no gateway for [Job.Meter].
	Budget agent.Budget
	// Guidance is the repository's, from a commit that is trusted.
	Guidance guidance.Set
	Images   []Image
	// Setup needs the job's GitHub. If it is nil, nothing is fetched and the role's setup commands do not run.
	Setup *Setup
	// Worked is how much of the role's timeout earlier turns have taken.
	Worked time.Duration
	// Resume, if it has a conversation, is what the agent goes on with.
	Resume Resume
	// Inbox, if not nil, is for an agent that takes messages while it runs.
	Inbox Inbox
	// BeforeStart, if not nil, is called once, after set-up and just before the agent starts. Its
	// error stops the run.
	BeforeStart func(soFar Result) error
	// AfterEnd, if not nil, is called once the agent has ended by itself, if git can be run in its sandbox.
	AfterEnd func(ctx context.Context, run workspace.RunFunc)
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
	// BeforeDiscussion, if not nil, is told before a request through the gateway reads what people wrote.
	BeforeDiscussion func(context.Context)
	// Hygiene rewrites the text that the job posts through the gateway. When it is nil the gateway refuses that.
	Hygiene gateway.Hygiene
	// CheckPush judges a push to Branch. When it is nil the gateway refuses every push.
	CheckPush func(ctx context.Context, oldSHA, newSHA string, pack io.Reader) error
	// BotName and BotEmail are the author of the job's commits.
	BotName, BotEmail string
}
