package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// Docker is the engine for container mode, and what Paddock may ask of it. Its zero values are those
// of [sandbox.Engine].
type Docker struct {
	Host           string
	Pull, Build    bool
	Refresh        time.Duration
	BuildNetwork   string
	BuildTimeout   time.Duration
	DisableSELinux bool
	// KeepBuilt is how long a built image is kept without use.
	KeepBuilt time.Duration
}

const defaultKeepBuilt = 30 * 24 * time.Hour

// Engine returns the engine as this installation uses it.
func (c *Config) Engine() sandbox.Engine {
	d := c.Docker
	return sandbox.Engine{
		Host: d.Host, Dir: filepath.Join(c.DataDir, "docker"), DisableSELinux: d.DisableSELinux,
		Pull: d.Pull, Refresh: d.Refresh, Build: d.Build, BuildNetwork: d.BuildNetwork, BuildTimeout: d.BuildTimeout,
	}
}

// UsesEngine reports whether any role, the operator's or a repository's, could run in a container.
func (c *Config) UsesEngine() bool {
	return c.Docker.Build ||
		slices.ContainsFunc(c.Ceilings(), func(ceiling roles.Ceiling) bool { return len(ceiling.Images) > 0 }) ||
		slices.ContainsFunc(c.EveryRole(), func(r roles.Role) bool { return r.Sandbox.Image != "" })
}

var (
	dockerHost    = regexp.MustCompile(`^(unix:///|tcp://)\S+$`)
	dockerNetwork = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]*$`)
)

func (r *reader) readDocker(v yamldoc.Value) {
	d := &r.config.Docker
	v.Read(yamldoc.Readers{
		"host": func(v yamldoc.Value) {
			d.Host, _ = yamldoc.As(v, "an engine's address", "write it like unix:///var/run/docker.sock",
				func(word string) (string, bool) { return word, dockerHost.MatchString(word) })
		},
		"pull":  func(v yamldoc.Value) { d.Pull, _ = v.Bool() },
		"build": func(v yamldoc.Value) { d.Build, _ = v.Bool() },
		"build_network": func(v yamldoc.Value) {
			d.BuildNetwork, _ = yamldoc.As(v, "a network for builds", "write none, or the name of one of the engine's networks other than host",
				func(word string) (string, bool) { return word, dockerNetwork.MatchString(word) && word != "host" })
		},
		"refresh":         func(v yamldoc.Value) { d.Refresh, _ = v.Duration() },
		"build_timeout":   func(v yamldoc.Value) { d.BuildTimeout, _ = v.Duration() },
		"disable_selinux": func(v yamldoc.Value) { d.DisableSELinux, _ = v.Bool() },
		"keep_built":      func(v yamldoc.Value) { d.KeepBuilt, _ = v.Duration() },
	})
}
