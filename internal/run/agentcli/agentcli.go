// Package agentcli describes the agents that are programs to install, and how each reaches its model,
// for the commands that help with that: setup, doctor and demo.
package agentcli

import (
	"os/exec"
	"strings"

	"github.com/paddock-app/paddock/roles"
)

// CLI is the program of one kind of agent.
type CLI struct {
	Kind                roles.AgentKind
	Program, NPMPackage string
	// BaseURL is the provider's, unless BaseURLVariable is set. ModelsPath lies under it.
	BaseURL, BaseURLVariable, ModelsPath string
	// Keys are the variables from which it takes a key, the usual one first.
	Keys []Key
	// Elsewhere are variables that send it to a provider with keys of its own.
	Elsewhere []string
}

// Key is a variable that may hold a model's key.
type Key struct {
	Variable string
	// Header carries the value, after Scheme, in a request for the list of models. It is empty for a key
	// that may not ask for that.
	Header, Scheme string
	// Marker, if there is one, starts every value of this kind and no other.
	Marker string
	// ThirdParty says that the value is usually another company's, so the provider must not get it unasked.
	ThirdParty bool
}

// All returns every CLI, the stock roles' first.
func All() []CLI {
	return []CLI{{
		Kind: roles.AgentClaudeCode, Program: "claude", NPMPackage: "@anthropic-ai/claude-code",
		BaseURL: "https://api.anthropic.com", BaseURLVariable: "ANTHROPIC_BASE_URL", ModelsPath: "v1/models",
		Keys: []Key{
			{Variable: "ANTHROPIC_API_KEY", Header: "X-Api-Key"},
			{Variable: "ANTHROPIC_AUTH_TOKEN", Header: "Authorization", Scheme: "Bearer ", ThirdParty: true},
			{Variable: "CLAUDE_CODE_OAUTH_TOKEN", Marker: "sk-ant-oat"},
		},
		Elsewhere: []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"},
	}, {
		Kind: roles.AgentCodex, Program: "codex", NPMPackage: "@openai/codex",
		BaseURL: "https://api.openai.com/v1", BaseURLVariable: "OPENAI_BASE_URL", ModelsPath: "models",
		Keys: []Key{
			{Variable: "OPENAI_API_KEY", Header: "Authorization", Scheme: "Bearer "},
			{Variable: "CODEX_API_KEY", Header: "Authorization", Scheme: "Bearer "},
		},
	}}
}

// Of returns the CLI of a kind of agent. A plain command has none.
func Of(kind roles.AgentKind) (CLI, bool) {
	for _, cli := range All() {
		if cli.Kind == kind {
			return cli, true
		}
	}
	return CLI{}, false
}

// Host returns the provider's host.
func (c CLI) Host() string {
	host, _, _ := strings.Cut(strings.TrimPrefix(c.BaseURL, "https://"), "/")
	return host
}

// Installed reports whether the program is on PATH.
func (c CLI) Installed() bool {
	_, err := exec.LookPath(c.Program)
	return err == nil
}

// InstallCommand returns the command that installs it.
func (c CLI) InstallCommand() string { return "npm install --global " + c.NPMPackage }

// OwnKeys returns the variables for a key of the provider's own, the usual one first.
func (c CLI) OwnKeys() (variables []string) {
	for _, key := range c.Keys {
		if !key.ThirdParty {
			variables = append(variables, key.Variable)
		}
	}
	return variables
}

// VariableFor returns the variable in which the program expects a key.
func (c CLI) VariableFor(value string) string {
	for _, key := range c.Keys {
		if key.Marker != "" && strings.HasPrefix(value, key.Marker) {
			return key.Variable
		}
	}
	return c.Keys[0].Variable
}
