package roles

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// Ceiling is the most that an organisation's or a repository's file may ask for, beyond what the
// operator's role of the same name has. The zero Ceiling adds nothing to that, and gives a new role
// the defaults: the default mode, contents: read, no hosts and no credentials.
type Ceiling struct {
	// Modes is nil if the operator did not say. If it is empty, repositories cannot add roles.
	Modes       []sandbox.Mode
	Hosts       []string
	Credentials []string
	Permissions tokens.Permissions
	// ReadRepos are names, as "owner/name", in which * stands for anything but a slash.
	ReadRepos []string
	// Tools are those that write where others read. The rest need no entry.
	Tools []string
	// MCP lets a repository declare servers of its own. A remote one must be among Hosts.
	MCP bool
	// Skills may have * in their URL. One without a ref or a directory allows any.
	Skills []Skill
	// Images are names in which * stands for anything but a slash. A bare * is any image.
	Images []string
	// Build lets a repository choose a directory to build an image from.
	Build   bool
	Timeout time.Duration
	Limits  sandbox.Limits
	// Schedule is the shortest gap that a schedule may have between two of its times. Zero allows none.
	Schedule time.Duration
}

// AllowsHost reports whether the ceiling covers an entry for sandbox.network.allow.
func (c Ceiling) AllowsHost(entry string) bool {
	return allowedBy(c.Hosts)(entry)
}

// AllowsImage reports whether a repository may name the image.
func (c Ceiling) AllowsImage(image string) bool {
	return slices.ContainsFunc(c.Images, func(pattern string) bool {
		return pattern == "*" || slices.ContainsFunc(spellings(image), func(name string) bool {
			matched, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
			return matched
		})
	})
}

// spellings returns the names, short and in full, that an engine takes for the same image.
func spellings(image string) []string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return []string{image}
	}
	tagged := reference.TagNameOnly(named)
	full, short := tagged.String(), reference.FamiliarString(tagged)
	names := []string{full, strings.TrimSuffix(full, ":latest")}
	// docker.io/ghcr.io/acme/agent shortens to the name of another registry's image.
	if again, err := reference.ParseNormalizedNamed(short); err == nil && again.String() == full {
		names = append(names, short, strings.TrimSuffix(short, ":latest"))
	}
	return names
}

// Grant returns the role with hosts added to its allow list, for one run. It refuses a host that the
// ceiling does not cover. The role's denies still win. The list's origins record who granted them.
func (c Ceiling) Grant(role Role, hosts []string, by string) (Role, error) {
	for _, host := range hosts {
		if !c.AllowsHost(host) {
			return Role{}, fmt.Errorf("%s is above the ceiling; ask the operator to add it to ceiling.hosts", yamldoc.Quote(host))
		}
	}
	role = role.clone()
	role.Sandbox.Network.Allow = union(role.Sandbox.Network.Allow, hosts)
	if len(role.Sandbox.Spec().Unsupported()) > 0 {
		return Role{}, fmt.Errorf("mode %s has no allow list to add hosts to; run the role again as it is", role.Sandbox.Mode)
	}
	role.Origins[keyAllow] = append(role.Origins[keyAllow], Origin{File: "granted for one run by " + by})
	return role, nil
}

// newRole is where a repository's own role starts: the defaults, lowered to the ceiling.
func (c Ceiling) newRole(name string) Role {
	r := newRole(name)
	if c.Timeout != 0 {
		r.Timeout = min(r.Timeout, c.Timeout)
	}
	defaults := sandbox.DefaultLimits()
	r.Sandbox.Limits = sandbox.Limits{
		MemoryBytes: ifBelow(c.Limits.MemoryBytes, defaults.MemoryBytes),
		CPUs:        ifBelow(c.Limits.CPUs, defaults.CPUs),
		PIDs:        ifBelow(c.Limits.PIDs, defaults.PIDs),
		DiskBytes:   ifBelow(c.Limits.DiskBytes, defaults.DiskBytes),
	}
	return r
}

func ifBelow[T int64 | float64](value, limit T) T {
	if value < limit {
		return value
	}
	return 0
}

func raiseTimeout(c Ceiling, limit, _ *Role) { limit.Timeout = max(limit.Timeout, c.Timeout) }

func raiseCredentials(c Ceiling, limit, _ *Role) {
	limit.Credentials = union(limit.Credentials, c.Credentials)
}

func raiseHosts(c Ceiling, limit, _ *Role) {
	limit.Sandbox.Network.Allow = union(limit.Sandbox.Network.Allow, c.Hosts)
}

func allowsMode(c Ceiling, r *Role) bool  { return slices.Contains(c.Modes, r.Sandbox.Mode) }
func allowsImage(c Ceiling, r *Role) bool { return c.AllowsImage(r.Sandbox.Image) }
func allowsBuild(c Ceiling, _ *Role) bool { return c.Build }

func (c Ceiling) clone() Ceiling {
	c.Modes, c.Hosts = slices.Clone(c.Modes), slices.Clone(c.Hosts)
	c.Credentials, c.Images = slices.Clone(c.Credentials), slices.Clone(c.Images)
	c.Tools, c.Skills = slices.Clone(c.Tools), slices.Clone(c.Skills)
	c.ReadRepos = slices.Clone(c.ReadRepos)
	c.Permissions = maps.Clone(c.Permissions)
	return c
}

// readCeiling returns c with the keys that v has replaced.
func readCeiling(v yamldoc.Value, c Ceiling) Ceiling {
	v.Read(yamldoc.Readers{
		"modes":       func(v yamldoc.Value) { c.Modes = append([]sandbox.Mode{}, yamldoc.List(v, readCeilingMode)...) },
		"hosts":       func(v yamldoc.Value) { c.Hosts = yamldoc.List(v, yamldoc.Value.Host) },
		"credentials": func(v yamldoc.Value) { c.Credentials = yamldoc.List(v, readCredentialName) },
		"permissions": func(v yamldoc.Value) { c.Permissions = readPermissions(v) },
		"read_repos":  func(v yamldoc.Value) { c.ReadRepos = yamldoc.List(v, yamldoc.Value.RepositoryPattern) },
		"tools":       func(v yamldoc.Value) { c.Tools = yamldoc.List(v, readTool) },
		"mcp":         func(v yamldoc.Value) { c.MCP, _ = v.Bool() },
		"skills":      func(v yamldoc.Value) { c.Skills = yamldoc.List(v, readSkillPattern) },
		"images":      func(v yamldoc.Value) { c.Images = yamldoc.List(v, readImagePattern) },
		"build":       func(v yamldoc.Value) { c.Build, _ = v.Bool() },
		"timeout":     func(v yamldoc.Value) { c.Timeout, _ = v.Duration() },
		"schedule":    func(v yamldoc.Value) { c.Schedule, _ = v.Duration() },
		"limits": func(v yamldoc.Value) {
			v.Read(yamldoc.Readers{
				"memory": func(v yamldoc.Value) { c.Limits.MemoryBytes, _ = v.Bytes() },
				"cpus":   func(v yamldoc.Value) { c.Limits.CPUs, _ = v.Number() },
				"pids":   func(v yamldoc.Value) { c.Limits.PIDs, _ = v.Count() },
				"disk":   func(v yamldoc.Value) { c.Limits.DiskBytes, _ = v.Bytes() },
			})
		},
	})
	return c
}

func readCeilingMode(v yamldoc.Value) (sandbox.Mode, bool) {
	mode, ok := readMode(v)
	if ok && !confines(mode) {
		v.Warn(fmt.Sprintf("allows %s, so any repository served can run code on this host and read the App's key", mode), "remove it")
	}
	return mode, ok
}

func readImagePattern(v yamldoc.Value) (string, bool) {
	return yamldoc.As(v, "an image pattern", `write it like "ghcr.io/acme/*"`, func(word string) (string, bool) {
		_, err := path.Match(word, "")
		return word, err == nil
	})
}
