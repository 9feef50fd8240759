package sandbox

import (
	"github.com/paddock-app/paddock/internal/confine/modelapi"
)

// Mode names a way to confine a session.
type Mode string

// The modes.
const (
	// None supervises a process tree and confines nothing.
	None Mode = "none"
	// Claude puts bubblewrap around the whole agent.
	Claude Mode = "claude"
	// Container runs the agent in a Docker container.
	Container Mode = "container"
	// Box gives each process a jail of its own, and has the shell and Python ask a [Broker] for each action.
	Box Mode = "box"
)

// Enforcer names what enforces the lists of [Claude] mode. The zero value is Paddock's own jail.
type Enforcer string

// ClaudeCode hands the lists to Claude Code's sandbox, which covers shell commands only.
const ClaudeCode Enforcer = "claude-code"

// Spec is everything that decides what a sandbox can reach. Its [Posture] is computed from it.
type Spec struct {
	Mode     Mode
	Enforcer Enforcer

	// Workspace is the host directory in which commands start. It has the same path inside, unless
	// WorkspaceAt names another, which must lie in a Hidden directory. That needs [Spec.TakesWorkspaceAt].
	Workspace, WorkspaceAt string
	// Lower, if set, is a directory that never changes. Commands see Workspace laid over it, and Workspace
	// holds only what differs. It needs [Spec.TakesOverlay], and one sandbox at a time.
	Lower string
	// Throwaway says that nothing on the host will run from Workspace afterwards, so agent, shell,
	// editor and git configuration in it needs no protection.
	Throwaway bool
	// Scratch is an empty private host directory. The caller removes it after Close.
	Scratch string
	// Watched, if set, names a directory directly in the home directory that the caller reads, under
	// [Layout.HostHome], while commands run. A [Container] keeps the rest of its home in memory.
	Watched string
	// Socket is the session's Unix socket, the only way out. Empty means no network at all.
	Socket string
	// Env is the whole environment, as NAME=value.
	Env []string
	// Commands are the programs that will be run, whose installations must be readable.
	Commands []string
	// Agent, if set, is the one of Commands that a [Container] is lent from the host if its image lacks it.
	Agent string

	// Hidden are host paths that no list can open: Paddock's config, key and data.
	Hidden []string
	// ReadOnlyMounts are host paths that are readable even under a Hidden one, such as a clone's history.
	ReadOnlyMounts []string

	// Image names the image of a [Container], or else Build describes it. Env overrides its variables.
	Image  string
	Build  *Build
	Engine Engine
	// BuildGateway is nil if a build has no way out but [Engine.BuildNetwork].
	BuildGateway *BuildGateway

	Filesystem Filesystem
	Network    Network
	Limits     Limits
	// Credentials describes the secrets that variables in Env stand for. It holds no value.
	Credentials []Credential

	// Programs and Broker are for [Box] mode. Without a Broker the agent has no aliases.
	Programs []Program
	Broker   *Broker

	// offline marks the result of [Spec.Offline].
	offline bool
}

// Filesystem widens or narrows what a sandbox sees. Relative paths start at the workspace.
type Filesystem struct {
	Read      []string `json:"read,omitempty"`
	Write     []string `json:"write,omitempty"`
	Deny      []string `json:"deny,omitempty"`
	DenyWrite []string `json:"deny_write,omitempty"`
	// Sockets are the host's Unix sockets that may be connected to.
	Sockets []string `json:"sockets,omitempty"`
	// Unrestricted opens everything but hidden paths and credential stores.
	Unrestricted bool `json:"unrestricted,omitempty"`

	// The rest are for [Box] mode. ReadFile and WriteFile name single files. List shows the names in a
	// tree, Metadata only the size of a file whose name is known, and Exec what the agent may run.
	ReadFile  []string `json:"read_file,omitempty"`
	WriteFile []string `json:"write_file,omitempty"`
	List      []string `json:"list,omitempty"`
	Metadata  []string `json:"metadata,omitempty"`
	Exec      []string `json:"exec,omitempty"`
}

// Network holds the host patterns that the gateway behind [Spec.Socket] enforces.
type Network struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Inspect terminates TLS for every host, not only for those with a credential.
	Inspect bool `json:"inspect,omitempty"`
	// ProviderTools are those that a model's provider may run for the sandbox.
	ProviderTools []modelapi.Tool `json:"provider_tools,omitempty"`
	// Direct gives an ordinary network beside the gateway.
	Direct bool `json:"direct,omitempty"`
	// HasCedarPermits says that the gateway has rules that may permit hosts besides those in Allow.
	HasCedarPermits bool `json:"-"`
	// Publishes are the registries' hosts to which the operator's rules may permit an upload.
	Publishes []string `json:"-"`
}

// Limits bounds a sandbox's processes together. A zero field means the default, which a host may
// leave unenforced; a sandbox that cannot enforce an explicit limit does not open. The [Posture] says how
// each is enforced.
type Limits struct {
	MemoryBytes int64   `json:"memory_bytes,omitempty"`
	CPUs        float64 `json:"cpus,omitempty"`
	PIDs        int64   `json:"pids,omitempty"`
	// DiskBytes bounds the workspace, home and temp together, in every mode. In a workspace that is not
	// [Spec.Throwaway] only what is added counts.
	DiskBytes int64 `json:"disk_bytes,omitempty"`
}

// Credential is a variable that stands for a secret, and the hosts to which the secret may go.
type Credential struct {
	Name  string
	Hosts []string
	// API is set for a model's key. A gateway guards and meters its hosts if [modelapi.API.Guarded] holds.
	API modelapi.API
}
