package sandbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// proxyAddress is where the init of a confined sandbox relays to [Spec.Socket].
const proxyAddress = "127.0.0.1:14080"

// backend is one way to build a sandbox. Each lives in a file of its own.
type backend interface {
	layout(Spec) Layout
	// enforces reports whether the backend honours a key that [Spec.keys] returns.
	enforces(key string) bool
	describe(Spec) Posture
	// start returns once the init has accepted its [control.Setup].
	start(context.Context, Spec) (*instance, error)
}

// instance is a started sandbox.
type instance struct {
	init    *control.Client
	posture Posture
	// commandLine, if set, returns the command line that confines args, or refuses them.
	commandLine func(args []string) ([]string, error)
	// afterRun, if set, follows each command. It reports whether memory ran out since the last call.
	afterRun func() (outOfMemory bool, err error)
	// explain, if set, turns an error from the init into an [ErrEngineAway] if the engine caused it.
	explain func(context.Context, error) error
	// watched has the memory and process limits that must be enforced by watching.
	watched Limits
	// family, if set, starts other sandboxes beside this one.
	family *family
	// imageEnv holds the variables of a container's image.
	imageEnv []string
	// startImage, if set, starts the container of a service that has an image.
	startImage func(context.Context, Service) (*serviceHost, error)
	// stop waits for every process to end, and releases what start took.
	stop func() error
}

// Modes lists the modes that this build can open.
func Modes() []Mode { return []Mode{None, Claude, Container, Box} }

// TakesImage reports whether the mode runs an image, which [Spec.Image] or [Spec.Build] must then give.
func (m Mode) TakesImage() bool {
	mode, err := Spec{Mode: m}.backend()
	return err == nil && mode.enforces("image")
}

// TakesServices reports whether the sandbox has a loopback interface that is its own, and common to all its processes.
func (s Spec) TakesServices() bool {
	return s.Mode == Container || s.Mode == Claude && s.Enforcer == ""
}

// TakesPath reports whether [Cmd.Path] can be used. The other sandboxes rely on what PATH finds to confine commands.
func (s Spec) TakesPath() bool { return s.Mode == None || s.TakesServices() }

func (s Spec) backend() (backend, error) {
	switch s.Mode {
	case None:
		return noneBackend{}, nil
	case Claude:
		if s.Enforcer == ClaudeCode {
			return claudeCodeBackend{}, nil
		}
		return claudeBackend{}, nil
	case Box:
		return boxBackend{}, nil
	case Container:
		return containerBackend{}, nil
	default:
		return nil, fmt.Errorf("there is no sandbox mode %q: use one of %v", s.Mode, Modes())
	}
}

// Layout is what a mode gives its commands, for whoever builds [Spec.Env].
type Layout struct {
	// Path, Home and Temp are the values of PATH, HOME and TMPDIR inside.
	Path, Home, Temp string
	// HostHome is where the host sees Home, or at least [Spec.Watched] in it.
	HostHome string
	// Proxy is the loopback host and port that lead to [Spec.Socket]. It is empty if the mode has no gateway.
	Proxy string
	// Placeholders says that the environment must hold placeholders in place of real secrets.
	Placeholders bool
	// Confined says that the whole agent is kept from the host, so it may run a stranger's code.
	Confined bool
	// Brokered says that the shell and Python work only if the Spec has a [Broker].
	Brokered bool
}

// Layout depends only on the mode, the enforcer and Scratch.
func (s Spec) Layout() (Layout, error) {
	mode, err := s.backend()
	if err != nil {
		return Layout{}, err
	}
	layout := mode.layout(s)
	layout.HostHome = s.home()
	return layout, nil
}

// Describe returns the posture that spec would have on this host, without opening it. It has no
// rows if the mode is unknown.
func Describe(spec Spec) Posture {
	mode, err := spec.backend()
	if err != nil {
		return Posture{Mode: spec.Mode}
	}
	return mode.describe(spec).withDiskLimit(spec)
}

// Unsupported lists what s sets and its mode cannot enforce, by the keys of a role's sandbox, such as
// "filesystem.deny". [Open] refuses a Spec that has any.
func (s Spec) Unsupported() []string {
	mode, err := s.backend()
	if err != nil {
		return nil
	}
	keys := slices.DeleteFunc(s.keys(), func(key string) bool {
		return mode.enforces(key) && (key != "network.deny" || !s.Network.Direct)
	})
	if s.Mode != Box {
		keys = append(keys, s.boxKeys()...)
	}
	return keys
}

// keys lists the settings that s makes.
func (s Spec) keys() []string {
	var keys []string
	add := func(key string, set bool) {
		if set {
			keys = append(keys, key)
		}
	}
	add("enforcer", s.Enforcer != "")
	add("image", s.Image != "")
	add("build", s.Build != nil)
	add("filesystem.read", len(s.Filesystem.Read) > 0)
	add("filesystem.write", len(s.Filesystem.Write) > 0)
	add("filesystem.deny", len(s.Filesystem.Deny) > 0)
	add("filesystem.deny_write", len(s.Filesystem.DenyWrite) > 0)
	add("filesystem.sockets", len(s.Filesystem.Sockets) > 0)
	add("filesystem.unrestricted", s.Filesystem.Unrestricted)
	add("network.allow", len(s.Network.Allow) > 0)
	add("network.deny", len(s.Network.Deny) > 0)
	add("network.inspect", s.Network.Inspect)
	add("network.provider_tools", len(s.Network.ProviderTools) > 0)
	add("network.direct", s.Network.Direct)
	add("limits.memory", s.Limits.MemoryBytes != 0)
	add("limits.cpus", s.Limits.CPUs != 0)
	add("limits.pids", s.Limits.PIDs != 0)
	add("limits.disk", s.Limits.DiskBytes != 0)
	return keys
}

// Offline returns the Spec of a sandbox for running git in the same workspace once the agent has
// ended. It keeps what s denies and drops what s grants: no network, credentials or listed paths.
// It works in a workspace that is past its disk limit, and may use the service's reserve of free space.
// The caller gives it a fresh Scratch and an Env.
func (s Spec) Offline() Spec {
	s.Scratch, s.Socket, s.Env, s.Credentials = "", "", nil, nil
	s.Commands, s.Agent, s.offline = []string{"git"}, "", true
	s.Filesystem = Filesystem{Deny: s.Filesystem.Deny, DenyWrite: s.Filesystem.DenyWrite}
	s.Network = Network{}
	if s.Lower != "" { // The work must be read, even if the role has changed since it was begun.
		s.Mode, s.Enforcer, s.Image, s.Build, s.Programs, s.Broker, s.Filesystem = Claude, "", "", nil, nil, nil, Filesystem{}
	}
	if s.Mode == Box { // whose agent has no git
		s.Mode, s.Programs, s.Broker = Claude, nil, nil
	}
	if s.Enforcer == ClaudeCode { // which would not confine git
		s.Enforcer = ""
		if runtime.GOOS != "linux" {
			s.Mode, s.Filesystem = None, Filesystem{}
		}
	}
	return s
}

func (s Spec) home() string { return filepath.Join(s.Scratch, "home") }

// hostPath is the service's PATH, less the entries that would search the workspace.
func hostPath() string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	for _, dir := range []string{"/usr/local/bin", "/usr/bin", "/bin"} {
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":")
}
