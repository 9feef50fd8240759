package agent

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
)

// All returns every kind of agent, in the order in which users are offered them. To add one, write
// its descriptor in a file of its own and list it here.
func All() []Descriptor {
	return []Descriptor{describeClaudeCode(), describeCodex(), describeACP(), describeCommand()}
}

// Kind is an agent's name in a role's agent.kind.
type Kind string

// Descriptor is all that Paddock knows of one kind of agent.
type Descriptor struct {
	Kind Kind
	// Program is looked up on PATH, and NPMPackage installs it. Both are empty if the role names the program.
	Program, NPMPackage string
	// Shells, if set, are the only ones with which it can run commands, the usual one first.
	Shells []string
	// Provider is zero for an agent whose model Paddock does not know.
	Provider Provider
	// AnyModel says that it uses a model which only its own settings name, and gives no count of that use.
	AnyModel bool
	// VariablePrefixes start the names of the variables that configure the program. Only the operator
	// may set those, since they can load code into it or send its key elsewhere.
	VariablePrefixes []string
	Paths            Paths
	// Guidance is where it would look for a repository's instructions. Its command line must keep it from
	// loading the workspace's. An agent that has any is given every agent's, from the default branch.
	Guidance Guidance
	// LoadsWorkspace says that its command line cannot be relied on for that, nor to keep the workspace's settings from it.
	LoadsWorkspace bool
	// LimitsTurns says that the agent obeys [Options.MaxTurns].
	LimitsTurns bool
	// SkillsInPrompt says that the agent cannot load [Options.Plugin], so its prompt must list the skills.
	SkillsInPrompt bool
	// Conversations is zero for an agent that cannot resume one. It gets its whole prompt again in each turn.
	Conversations Conversations
	// Message, if set, says that the agent takes messages while it runs, and returns the standard input for one.
	// That input stays open until the agent has [Finished].
	Message func(text string) string
	// New prepares one run.
	New func(Options) Agent

	// entries turns a line of JSON into transcript entries, and reports whether it was a known event.
	// It is nil for an agent that prints no events.
	entries func(line []byte) ([]Entry, bool)
}

// Paths says where an agent keeps its files. All are relative, with slashes.
type Paths struct {
	// Project is the configuration that it loads from a directory in which it works. These become protected paths.
	Project []ProjectPath
	// Home is its configuration and credentials in a home directory, and HomeVariable names a variable
	// that moves them. Sandboxes hide these, and never write to them.
	Home         []string
	HomeVariable string
	// Installed are the directories below Home into which it installs itself. They hold no credentials.
	Installed []string
	// Usage, if set, is the directory in the sandbox's home that the host must be able to read: it has the usage, or the conversations.
	Usage string
	// Ignored are gitignore patterns for what it creates in a workspace and is no part of its work.
	Ignored []string
}

// Guidance says where a repository keeps what it has written for agents. The paths are relative to any of its directories.
type Guidance struct {
	// Files are Markdown, and Rules are directories of such files.
	Files, Rules []string
	// Skills are directories of skills.
	Skills []string
}

// GuidancePlaces returns the [Guidance] of all agents together.
func GuidancePlaces() (all Guidance) {
	for _, d := range All() {
		all.Files = append(all.Files, d.Guidance.Files...)
		all.Rules = append(all.Rules, d.Guidance.Rules...)
		all.Skills = append(all.Skills, d.Guidance.Skills...)
	}
	return all
}

// TakesGuidance reports whether the agent's prompt should begin with the repository's guidance.
func (d Descriptor) TakesGuidance() bool { return len(d.Guidance.Files) > 0 }

// ProjectPath is a file or directory of configuration in a project.
type ProjectPath struct {
	// Name is one path element, in lower case.
	Name string
	// Loaded, if set, lists the only entries of the directory that the agent loads. It needs to write the rest.
	Loaded []string
	// Shared says that the directory's other entries are not the agent's, and are no concern of a check. It counts only at the top of a project.
	Shared bool
}

// Provider is the service that runs an agent's model.
type Provider struct {
	// BaseURL is the API's address, unless BaseURLVariable is set.
	BaseURL, BaseURLVariable string
	// ModelsPath, under BaseURL, lists the models. A request for it needs a key and ModelsHeader.
	ModelsPath   string
	ModelsHeader http.Header
	// Keys are the variables from which the agent takes a key, the usual one first.
	Keys []Key
	// SwitchVariables send the agent to another provider, which has keys of its own.
	SwitchVariables []string
}

// Key is a variable that may hold a model's key.
type Key struct {
	Variable string
	// Header carries the value, after Scheme, in a request for the list of models. It is empty for a key
	// that may not ask for that.
	Header, Scheme string
	// Prefix, if set, starts every value of this kind and no other.
	Prefix string
	// ThirdParty says that the value is usually another company's, so the provider must not get it unasked.
	ThirdParty bool
}

// Lookup returns the descriptor of a kind of agent.
func Lookup(kind Kind) (Descriptor, bool) { return find(All(), kind) }

// CLIs returns the agents that are programs to install, the stock roles' first.
func CLIs() []Descriptor {
	return slices.DeleteFunc(All(), func(d Descriptor) bool { return d.Program == "" })
}

// LookupCLI is [Lookup] among [CLIs].
func LookupCLI(kind Kind) (Descriptor, bool) { return find(CLIs(), kind) }

func find(among []Descriptor, kind Kind) (Descriptor, bool) {
	for _, d := range among {
		if d.Kind == kind {
			return d, true
		}
	}
	return Descriptor{}, false
}

// Kinds returns the kind of each descriptor.
func Kinds(descriptors []Descriptor) []Kind {
	kinds := make([]Kind, len(descriptors))
	for i, d := range descriptors {
		kinds[i] = d.Kind
	}
	return kinds
}

// CLIChoices words the kinds of [CLIs] as a choice, such as "a or b".
func CLIChoices() string {
	var names []string
	for _, d := range CLIs() {
		names = append(names, string(d.Kind))
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// IsConfigVariable reports whether a variable, in any case of letters, configures one of the agents.
func IsConfigVariable(name string) bool {
	name = strings.ToUpper(name)
	return slices.ContainsFunc(All(), func(d Descriptor) bool {
		return slices.ContainsFunc(d.VariablePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

// Installed reports whether the program is on PATH.
func (d Descriptor) Installed() bool {
	_, err := exec.LookPath(d.Program)
	return err == nil
}

// InstallCommand returns the command that installs the program.
func (d Descriptor) InstallCommand() string { return "npm install --global " + d.NPMPackage }

// Host returns the host of the provider's own API.
func (p Provider) Host() string {
	host, _, _ := strings.Cut(strings.TrimPrefix(p.BaseURL, "https://"), "/")
	return host
}

// HasKey reports whether the agent takes a key from the variable.
func (p Provider) HasKey(variable string) bool {
	return slices.ContainsFunc(p.Keys, func(key Key) bool { return key.Variable == variable })
}

// OwnKeys returns the variables for a key of the provider's own, the usual one first.
func (p Provider) OwnKeys() (variables []string) {
	for _, key := range p.Keys {
		if !key.ThirdParty {
			variables = append(variables, key.Variable)
		}
	}
	return variables
}

// VariableFor returns the variable in which the agent expects a key.
func (p Provider) VariableFor(value string) string {
	for _, key := range p.Keys {
		if key.Prefix != "" && strings.HasPrefix(value, key.Prefix) {
			return key.Variable
		}
	}
	return p.Keys[0].Variable
}
