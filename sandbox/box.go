package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/confine"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// Program is a program of the host's that [Box] mode runs in a sandbox of its own.
type Program struct {
	// Name is empty in a role, which keeps its programs by name.
	Name string `json:"name,omitempty"`
	// Command is the program and any arguments that come before the caller's.
	Command []string `json:"command"`
	Grants
	// Server says that it is a local MCP server, which the shell cannot start.
	Server bool `json:"server,omitempty"`
}

// Grants are what [Box] mode gives a program, or a local MCP server, in its own sandbox.
type Grants struct {
	Filesystem Filesystem `json:"filesystem,omitzero"`
	// Direct gives it the host's network in place of the gateway.
	Direct bool `json:"direct,omitempty"`
	// Credentials, unless it is nil, names the only ones that it holds.
	Credentials []string `json:"credentials,omitzero"`
}

// Broker is the service's side of [Box] mode, as the sandboxes meet it: Unix sockets.
type Broker struct {
	// Aliases is for the agent's bash and python.
	Aliases string
	// Proxy takes the place of [Spec.Socket] for programs. It must lead to the gateway and nothing else.
	Proxy string
	// Implied names a credential that Proxy adds to requests that have no placeholder. A program that is
	// not to hold it gets Anonymous instead, which must not.
	Implied, Anonymous string
	// History are those of [Spec.ReadOnlyMounts] that hold the repository's objects. They are shown only where .git is.
	History []string
}

// boxBackend gives the agent the least jail that will run it, and each process that it asks for another.
type boxBackend struct{}

func (boxBackend) layout(spec Spec) Layout {
	layout := claudeBackend{}.layout(spec)
	layout.Path, layout.Brokered = wire.AliasDir+":"+layout.Path, true
	return layout
}

// enforces refuses the escapes: here only a program may have a direct network, and nothing has the whole machine.
func (boxBackend) enforces(key string) bool { return jailKey(key) }

func (boxBackend) describe(spec Spec) Posture { return boxPosture(spec, hostFacts(cgroup.Find())) }

func (boxBackend) start(ctx context.Context, spec Spec) (*instance, error) {
	if err := confine.CheckTrap(); err != nil {
		return nil, err
	}
	host := cgroup.Find()
	facts, group := hostFacts(host), host.NewGroup()
	config := spec.agentJail(facts.fencesSockets)
	if err := os.MkdirAll(config.Box.Temp, 0o700); err != nil {
		return nil, err
	}
	config.Box.Minimal = true
	if spec.Broker != nil {
		config.Box.Aliases = aliasPaths()
		config.Box.Sockets = map[string]string{wire.AliasSocket: spec.Broker.Aliases}
	}
	family, err := newFamily(spec, group, facts.fencesSockets)
	if err != nil {
		return nil, err
	}
	started, err := startJail(ctx, spec, config, group, facts)
	if err != nil {
		return nil, err
	}
	started.family = family
	stopAgent := started.stop
	started.stop = func() error {
		family.stop()
		return stopAgent()
	}
	return started, nil
}

func aliasPaths() []string {
	var paths []string
	for _, name := range slices.Concat(wire.Shells(), wire.Pythons()) {
		if _, err := exec.LookPath(name); err != nil && name == "zsh" { // an agent that found it would prefer it
			continue
		}
		for _, dir := range []string{wire.AliasDir, "/bin", "/usr/bin", "/usr/local/bin"} {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// agentJail is a jail with the agent's lists, home and temp.
func (s Spec) agentJail(fenceSockets bool) jail.Config {
	config := s.boxJail(s.Filesystem, fenceSockets)
	config.Box.Temp = s.sharedTemp()
	return config
}

// sharedTemp is the host directory that the agent, the shell and the programs know as /tmp.
func (s Spec) sharedTemp() string { return filepath.Join(s.Scratch, "tmp") }

// boxJail is a jail with the given lists. What the role denies, it denies to every jail.
func (s Spec) boxJail(files Filesystem, fenceSockets bool) jail.Config {
	files.Deny, files.DenyWrite = slices.Concat(files.Deny, s.Filesystem.Deny), slices.Concat(files.DenyWrite, s.Filesystem.DenyWrite)
	s.Filesystem = files
	if s.Broker != nil && !files.showsGit(s.Workspace) {
		s.ReadOnlyMounts = slices.DeleteFunc(slices.Clone(s.ReadOnlyMounts), func(path string) bool { return slices.Contains(s.Broker.History, path) })
	}
	config := jailConfig(s, fenceSockets)
	config.Box = &jail.Box{ReadFile: files.ReadFile, WriteFile: files.WriteFile, List: files.List, Metadata: files.Metadata, Exec: files.Exec}
	return config
}

// showsGit reports whether the lists grant the workspace's .git.
func (f Filesystem) showsGit(workspace string) bool {
	holdsGit := func(entry string) bool {
		if !filepath.IsAbs(entry) {
			entry = filepath.Join(workspace, entry)
		}
		return strings.HasPrefix(filepath.Join(workspace, ".git")+"/", strings.TrimSuffix(filepath.Clean(entry), "/")+"/")
	}
	return slices.ContainsFunc(slices.Concat(f.Read, f.Write), holdsGit) && !slices.ContainsFunc(f.Deny, holdsGit)
}

// Reach is the paths of a [Box] Spec with their links resolved, for the broker, which opens files from
// outside every sandbox. Each stands for all that is below it.
type Reach = jail.Reach

// Reach resolves the Spec's paths as they are now.
func (s Spec) Reach() (Reach, error) {
	config := s.agentJail(false)
	config.ReadOnlyMounts = slices.DeleteFunc(slices.Clone(s.ReadOnlyMounts), func(path string) bool {
		return s.Broker != nil && slices.Contains(s.Broker.History, path)
	})
	return jail.Resolve(config)
}

// boxKeys lists the settings that only [Box] mode enforces.
func (s Spec) boxKeys() []string {
	var keys []string
	for key, entries := range map[string][]string{
		"read_file": s.Filesystem.ReadFile, "write_file": s.Filesystem.WriteFile,
		"list": s.Filesystem.List, "metadata": s.Filesystem.Metadata, "exec": s.Filesystem.Exec,
	} {
		if len(entries) > 0 {
			keys = append(keys, "filesystem."+key)
		}
	}
	if slices.ContainsFunc(s.Programs, func(p Program) bool { return !p.Server }) {
		keys = append(keys, "programs")
	}
	slices.Sort(keys)
	return keys
}

func (p Program) check() error {
	files := p.Filesystem
	switch {
	case len(p.Command) == 0:
		return errors.New(p.label() + " has no command: give it one")
	case len(files.Metadata) > 0 || len(files.Exec) > 0 || len(files.Sockets) > 0 || files.Unrestricted:
		return fmt.Errorf("%s has a list that only the agent can have: keep to read, write, read_file, write_file, list, deny and deny_write", p.label())
	}
	return nil
}

// Holds reports whether the program is given the role's credential of that name.
func (p Program) Holds(credential string) bool {
	return p.Credentials == nil || slices.Contains(p.Credentials, credential)
}

// label names a program in messages and in a posture's rows.
func (p Program) label() string {
	if p.Server {
		return "MCP server " + p.Name
	}
	return "program " + p.Name
}

// IsReservedInBox reports whether a variable is one that neither a role nor the agent can set for a
// process in [Box] mode: those that load code into it, and those of the proxy and its CA.
func IsReservedInBox(name string) bool {
	for _, prefix := range []string{"LD_", "DYLD_", "PYTHON"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	switch strings.ToUpper(name) {
	case "NODE_OPTIONS", "BASH_ENV", "GCONV_PATH", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO":
		return true
	}
	return false
}
