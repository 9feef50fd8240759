// Package roles reads the files that say what agents may do, and resolves them into a [Set].
//
// [Load] reads the operator's file, which may say anything. [Set.Apply] lays an organisation's or a
// repository's file over it, and refuses one that asks for more than the [Ceiling] or the operator's
// role of the same name allows. [Diff] reviews a change with the comparison that the ceiling uses.
package roles

import (
	"fmt"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

const defaultTimeout = 30 * time.Minute

// Role is what starts a session, what it runs and what it can reach, with every layer applied.
// Its JSON form is stored, so it only grows.
type Role struct {
	Name string `json:"name"`
	// Disabled is false for every role that a [Set] hands out.
	Disabled bool      `json:"disabled,omitempty"`
	Triggers []Trigger `json:"triggers,omitempty"`
	Schedule Schedule  `json:"schedule,omitzero"`
	// Wake lists what starts the role again on a pull request that it opened.
	Wake []Wake `json:"wake,omitempty"`
	// Next names the role that follows each outcome.
	Next   map[Outcome]string `json:"next,omitempty"`
	Prompt string             `json:"prompt,omitempty"`
	// Instructions follow the prompt. Each layer adds to those before it.
	Instructions string `json:"instructions,omitempty"`
	Agent        Agent  `json:"agent"`
	// Permissions are those of the session's token. They always include contents.
	Permissions tokens.Permissions `json:"permissions"`
	// ReadRepos are the other repositories, as "owner/name", that a session may fetch.
	ReadRepos []string `json:"read_repos,omitempty"`
	// Credentials are names from the operator's file.
	Credentials []string          `json:"credentials,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	// Setup holds the shell commands that run in the sandbox before the agent.
	Setup []string `json:"setup,omitempty"`
	// Path holds the workspace's directories that lead PATH, for set-up and for what the agent runs.
	Path []string `json:"path,omitempty"`
	// Services are the servers that run beside the agent, by name.
	Services map[string]Service `json:"services,omitempty"`
	// Verify holds the shell commands that Paddock runs on the work. Each layer adds to those before it.
	Verify []string `json:"verify,omitempty"`
	// TestFiles are the patterns for [Role.IsTestFile].
	TestFiles []string `json:"test_files,omitempty"`
	// Shell is the agent's shell. Empty leaves the choice to the agent.
	Shell   string        `json:"shell,omitempty"`
	Timeout time.Duration `json:"timeout"`
	// Tools are the built-in tools that the agent gets, and MCP the other servers, by name.
	Tools   []string             `json:"tools,omitempty"`
	MCP     map[string]MCPServer `json:"mcp,omitempty"`
	Skills  []Skill              `json:"skills,omitempty"`
	Publish Publish              `json:"publish,omitempty"`
	// AcceptCI names what the role's branch may meet in CI without approval.
	AcceptCI []string `json:"accept_ci,omitempty"`
	// Approve makes the role's verdicts real reviews, which branch protection may count.
	Approve bool `json:"approve,omitempty"`
	// Labels are those that the label tool may change even where they could start automation.
	Labels []string `json:"labels,omitempty"`
	// Sign asks for signed commits even where no rule requires them.
	Sign bool `json:"sign,omitempty"`
	// ExemptPaths are protected files and directories, relative to the repository's root, whose
	// changes are published all the same.
	ExemptPaths []string `json:"exempt_paths,omitempty"`
	Sandbox     Sandbox  `json:"sandbox"`
	// Origins holds, by key, the lines that contributed to a value, earliest first. A key at its
	// default has none.
	Origins map[string][]Origin `json:"origins,omitempty"`
}

// FullPrompt returns the prompt, followed by the instructions.
func (r Role) FullPrompt() string { return joinParagraphs(r.Prompt, r.Instructions) }

// Agent is the program that does a role's work.
type Agent struct {
	Kind  agent.Kind `json:"kind"`
	Model string     `json:"model,omitempty"`
	// MaxTurns is zero for no limit.
	MaxTurns int      `json:"max_turns,omitempty"`
	Command  []string `json:"command,omitempty"`
}

// Sandbox is the part of a [sandbox.Spec] that a role chooses.
type Sandbox struct {
	Mode sandbox.Mode `json:"mode"`
	// Reason is the author's account of why the mode suits the role.
	Reason     string             `json:"reason,omitempty"`
	Enforcer   sandbox.Enforcer   `json:"enforcer,omitempty"`
	Filesystem sandbox.Filesystem `json:"filesystem,omitzero"`
	Network    sandbox.Network    `json:"network,omitzero"`
	Limits     sandbox.Limits     `json:"limits,omitzero"`
	Image      string             `json:"image,omitempty"`
	// Build is the repository's directory that describes an image. It is never set with Image.
	Build string `json:"build,omitempty"`
	// Programs are those that box mode's shell can start, by name.
	Programs map[string]sandbox.Program `json:"programs,omitempty"`
	// Policies holds each layer's rules, earliest first.
	Policies []Policy `json:"policies,omitempty"`
	// NoStockPolicy leaves all permitting to Policies.
	NoStockPolicy bool `json:"no_stock_policy,omitempty"`
}

// Spec returns a spec with the role's choices, for the caller to complete.
func (s Sandbox) Spec() sandbox.Spec {
	spec := sandbox.Spec{Mode: s.Mode, Enforcer: s.Enforcer, Image: s.Image, Filesystem: s.Filesystem, Network: s.Network, Limits: s.Limits}
	spec.Programs = s.programSpecs()
	if s.Build != "" {
		spec.Build = &sandbox.Build{} // its content is in the repository
	}
	spec.Network.HasCedarPermits = slices.ContainsFunc(s.Policies, func(p Policy) bool { return policy.PermitsConnections(p.Text) })
	for _, p := range s.Policies {
		if p.Operator {
			spec.Network.Publishes = append(spec.Network.Publishes, policy.PublishesTo(p.Text)...)
		}
	}
	return spec
}

// Origin is the file and line that set a value. The zero Origin stands for a default.
type Origin struct {
	File string `json:"file"`
	// Line is zero for a value that came from no file, such as a grant for one run.
	Line int `json:"line,omitempty"`
}

// String returns "file:line", or "default".
func (o Origin) String() string {
	switch {
	case o.File == "":
		return "default"
	case o.Line == 0:
		return o.File
	default:
		return fmt.Sprintf("%s:%d", o.File, o.Line)
	}
}

// Origin returns the last origin that set a key, such as "sandbox.mode" or "env.CI".
func (r Role) Origin(key string) Origin {
	origins := r.Origins[key]
	if len(origins) == 0 {
		return Origin{}
	}
	return origins[len(origins)-1]
}

// Setting is one key of a role, for people to read.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Origins is empty for a default. A list that accumulates can have several.
	Origins []Origin `json:"origins,omitempty"`
}

// Settings lists every key that has a value.
func (r Role) Settings() []Setting {
	var settings []Setting
	for _, k := range keysOf(&r) {
		if value := k.show(&r); value != "" {
			settings = append(settings, Setting{k.name, value, slices.Clone(r.Origins[k.name])})
		}
	}
	return settings
}

func newRole(name string) Role {
	return Role{
		Name:        name,
		Agent:       Agent{Kind: agent.ClaudeCode},
		Permissions: tokens.Permissions{tokens.Contents: tokens.Read},
		Timeout:     defaultTimeout,
		Publish:     UnlessCIHasSecrets,
		Sandbox:     Sandbox{Mode: sandbox.Claude},
		Origins:     map[string][]Origin{},
	}
}

// clone returns a role that shares no memory with r.
func (r Role) clone() Role {
	c := Role{Name: r.Name, Permissions: tokens.Permissions{}, Origins: map[string][]Origin{}}
	for _, k := range keysOf(&r) {
		k.copy(&c, &r)
	}
	for name, origins := range r.Origins {
		c.Origins[name] = slices.Clone(origins)
	}
	return c
}
