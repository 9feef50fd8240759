package sandbox

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/confine"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// claudeBackend puts bubblewrap around the init.
type claudeBackend struct{}

// jailFacts are the parts of a jail's posture that depend on the host.
type jailFacts struct {
	limited                            func(cgroup.Controller) bool
	fencesSockets, asRoot, ownsDevices bool
	workspaceFacts
}

func hostFacts(host cgroup.Host) jailFacts {
	return jailFacts{
		limited:       func(c cgroup.Controller) bool { _, ok := host[c]; return ok },
		fencesSockets: confine.CanFenceSockets(),
		asRoot:        os.Geteuid() == 0,
	}
}

func (claudeBackend) layout(spec Spec) Layout {
	return Layout{Path: hostPath(), Home: spec.home(), Temp: jail.Temp, Proxy: proxyAddress, Placeholders: true, Confined: true}
}

// enforces refuses a direct network, which here would be the host's own: its loopback services, and a
// relay that any local process could use.
func (claudeBackend) enforces(key string) bool {
	return jailKey(key) || key == "filesystem.unrestricted"
}

// confinedKey reports whether every mode that confines its commands enforces the key. A key that no
// list names is enforced by no mode.
func confinedKey(key string) bool {
	return slices.Contains([]string{
		"filesystem.deny", "filesystem.deny_write", "network.allow", "network.deny", "network.inspect", "network.provider_tools",
		"limits.memory", "limits.cpus", "limits.pids", "limits.disk",
	}, key)
}

// jailKey reports whether every jail enforces the key.
func jailKey(key string) bool {
	return confinedKey(key) || slices.Contains([]string{"filesystem.read", "filesystem.write", "filesystem.sockets"}, key)
}

func (claudeBackend) describe(spec Spec) Posture { return jailPosture(spec, hostFacts(cgroup.Find())) }

func (claudeBackend) start(ctx context.Context, spec Spec) (*instance, error) {
	host := cgroup.Find()
	facts := hostFacts(host)
	return startJail(ctx, spec, jailConfig(spec, facts.fencesSockets), host.NewGroup(), facts)
}

func startJail(ctx context.Context, spec Spec, config jail.Config, group *cgroup.Group, facts jailFacts) (*instance, error) {
	limited, err := spec.Limits.apply(group)
	if err != nil {
		return nil, errors.Join(err, group.Remove())
	}
	j, err := jail.Start(ctx, config, group)
	if err != nil {
		return nil, errors.Join(err, group.Remove())
	}
	facts.limited = func(c cgroup.Controller) bool { return slices.Contains(limited, c) }
	facts.ownsDevices, facts.masked, facts.relinked, facts.sharesGit = j.OwnsDevices, j.Masked, j.Relinked, j.SharesGit
	kills := 0
	return &instance{
		init:    j.Client,
		posture: jailPosture(spec, facts),
		watched: spec.Limits.watched(limited),
		afterRun: func() (bool, error) {
			before := kills
			kills = group.OutOfMemoryKills()
			return kills > before, j.Tidy()
		},
		stop: func() error { return errors.Join(j.Close(), group.Remove()) },
	}, nil
}

func jailConfig(spec Spec, fenceSockets bool) jail.Config {
	files := spec.Filesystem
	if files.Unrestricted {
		files.Write = slices.Concat(files.Write, []string{"/"})
	}
	return jail.Config{
		Workspace: spec.Workspace, WorkspaceAt: spec.WorkspaceAt, Lower: spec.Lower, Home: spec.home(), Scratch: spec.Scratch,
		Socket: spec.Socket, ProxyAddress: proxyAddress,
		Env: spec.Env, Programs: spec.Commands,
		Read: files.Read, Write: files.Write, Deny: files.Deny, DenyWrite: files.DenyWrite, Sockets: files.Sockets,
		Hidden: spec.Hidden, ReadOnlyMounts: slices.Concat(spec.ReadOnlyMounts, []string{outsideCanary(spec.Scratch)}),
		Protect:      spec.protectsConfiguration(),
		ProtectHome:  !files.Unrestricted,
		FenceSockets: fenceSockets,
	}
}

func (s Spec) protectsConfiguration() bool { return !s.Throwaway && !s.Filesystem.Unrestricted }
