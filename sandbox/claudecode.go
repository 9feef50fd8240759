package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// The processes that the posture of [ClaudeCode] tells apart.
const (
	claudeCodeProcess   = "Claude Code"
	shellCommandProcess = "shell commands"
)

// claudeCodeBackend supervises Claude Code on the host, and has it confine its own shell commands.
type claudeCodeBackend struct{ noneBackend }

// layout reaches the temporary directory through a short link, since Claude Code puts sockets there.
func (b claudeCodeBackend) layout(spec Spec) Layout {
	layout := b.noneBackend.layout(spec)
	name := sha256.Sum256([]byte(spec.Scratch))
	layout.Temp = fmt.Sprintf("/tmp/paddock-%x", name[:8])
	return layout
}

func (claudeCodeBackend) enforces(key string) bool {
	return slices.Contains([]string{
		"enforcer", "filesystem.read", "filesystem.write", "filesystem.deny", "filesystem.deny_write", "network.allow", "network.deny",
		"limits.disk",
	}, key)
}

func (b claudeCodeBackend) start(ctx context.Context, spec Spec) (*instance, error) {
	settings, err := newClaudeSettings(spec)
	if err != nil {
		return nil, fmt.Errorf("enforcer claude-code: %w", err)
	}
	removeStubs, err := expectStubs(spec)
	if err != nil {
		return nil, err
	}
	link := b.layout(spec).Temp
	if err := os.Symlink(b.noneBackend.layout(spec).Temp, link); err != nil {
		return nil, fmt.Errorf("link to the temporary directory: %w", err)
	}
	started, err := b.noneBackend.start(ctx, spec)
	if err != nil {
		return nil, errors.Join(err, os.Remove(link))
	}
	stop := started.stop
	started.stop = func() error { return errors.Join(stop(), os.Remove(link)) }
	started.posture = b.describe(spec)
	started.afterRun = func() (bool, error) { return false, removeStubs() }
	started.commandLine = func(args []string) ([]string, error) {
		if args[0] != "claude" {
			return nil, fmt.Errorf("enforcer claude-code confines only what claude runs, so %q would run unconfined; use a role without it", args[0])
		}
		return slices.Concat(args[:1], settings.flags(), args[1:]), nil
	}
	return started, nil
}

// expectStubs deals with the empty files that Claude Code mounts over its protected paths. Git is told
// to ignore them, or "git add -A" would fail, and remove clears any that a killed agent left.
func expectStubs(spec Spec) (remove func() error, err error) {
	stubs := slices.DeleteFunc([]string{
		".bash_profile", ".bashrc", ".gitconfig", ".gitmodules", ".idea", ".mcp.json", ".profile", ".ripgreprc",
		".vscode", ".zprofile", ".zshrc", ".claude/.cc-writes", ".claude/agents", ".claude/commands", ".claude/hooks",
		".claude/launch.json", ".claude/loop.md", ".claude/output-styles", ".claude/routines", ".claude/scheduled_tasks.json",
		".claude/settings.json", ".claude/settings.local.json", ".claude/skills", ".claude/workflows", ".claude",
	}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(spec.Workspace, name))
		return err == nil
	})
	var ignored strings.Builder
	for _, name := range stubs {
		ignored.WriteString("/" + name + "\n")
	}
	dir := filepath.Join(spec.home(), ".config", "git")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "ignore"), []byte(ignored.String()), 0o600)); err != nil {
		return nil, err
	}
	return func() error {
		workspace, err := os.OpenRoot(spec.Workspace)
		if err != nil {
			return err
		}
		defer workspace.Close()
		for _, name := range stubs {
			if info, err := workspace.Lstat(name); err == nil && (info.IsDir() || info.Size() == 0) {
				_ = workspace.Remove(name) // a directory that holds anything stays
			}
		}
		return nil
	}, nil
}

func (claudeCodeBackend) describe(spec Spec) Posture {
	widenings := []string{
		"enforcer claude-code: only shell commands are confined, by Claude Code; Paddock runs no probes, records no traffic and holds back no secret",
	}
	if runtime.GOOS != "linux" {
		widenings = append(widenings, "enforcer claude-code: with no bubblewrap on this host, git packs the agent's work unconfined")
	}
	return Posture{
		Mode:      Claude,
		Rows:      slices.Concat(shellCommandRows(spec), claudeCodeRows()),
		Widenings: slices.Concat(widenings, filesystemWidenings(spec.Filesystem), networkWidenings(spec.Network)),
		Facts:     []Fact{{Name: "enforcer", Value: string(ClaudeCode)}},
	}
}

func shellCommandRows(spec Spec) []Row {
	files := Row{Process: shellCommandProcess, Area: AreaFilesystem}
	files.stop("writing outside " + list(slices.Concat([]string{"the workspace", "its own home and temp"}, outsideWorkspace(spec.Filesystem.Write))))
	files.stop("reading Paddock's configuration, key and data")
	files.denyPaths(spec.Workspace, spec.Filesystem)
	files.allow("reading the rest of the machine")

	network := Row{Process: shellCommandProcess, Area: AreaNetwork}
	hosts := spelt(policy.ParseAllow, listedHosts(spec.Network.Allow, spec.Credentials))
	network.reachOnly(hosts)
	if len(hosts) > 0 {
		network.allow("sending whatever it has read to those hosts, under anybody's credential, or to a private address that one resolves to, with no record of it")
	}
	network.stopEach("reaching ", spelt(policy.ParseDeny, spec.Network.Deny))
	network.allow(domainFronting + "an allowed host (domain fronting)")

	credentials := Row{Process: shellCommandProcess, Area: AreaCredentials}
	for _, credential := range spec.Credentials {
		credentials.claim(isModelCredential(credential.Name), "seeing the real value of "+credential.Name)
	}
	credentials.stop("reading the host's usual credential stores, such as ~/.ssh and ~/.aws, unless a list names one")
	credentials.allow("doing whatever a GitHub token permits, on any branch")

	processes := Row{Process: shellCommandProcess, Area: AreaProcesses}
	processes.allow("using any amount of memory, processor time or processes")
	return []Row{files, network, credentials, processes}
}

func claudeCodeRows() []Row {
	return []Row{
		{Process: claudeCodeProcess, Area: AreaFilesystem, NotEnforced: []string{
			"reading or writing anything that Paddock's user can: only its own permission checks hold its Read, Write and Edit tools",
		}},
		{Process: claudeCodeProcess, Area: AreaNetwork, NotEnforced: []string{"reaching any host, with no record of it"}},
		{Process: claudeCodeProcess, Area: AreaCredentials, NotEnforced: []string{"seeing the real values of its credentials"}},
	}
}
