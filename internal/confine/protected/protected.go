// Package protected lists the paths in a project that programs on the host load and run. The check
// before a push and the sandboxes all take them from here.
//
// A repository's own files (its hooks, its config and the marks of a bare one) are not listed: they
// are found by its layout, which differs between a tree and a disk.
package protected

import "github.com/paddock-app/paddock/internal/run/agent"

// Kind says what a path configures, in the words of a report.
type Kind string

// The kinds.
const (
	Agent  Kind = "agent configuration"
	Shell  Kind = "shell configuration"
	Editor Kind = "editor configuration"
	Git    Kind = "git configuration"
)

// Path is a protected file or directory.
type Path struct {
	// Name is one path element, in lower case.
	Name string
	Kind Kind
	// Anywhere says that a tool obeys it in any directory. Otherwise it matters only at the top of a
	// project: further down it is a template or a fixture.
	Anywhere bool
	// Loaded, if set, lists the only entries of the directory that are loaded. A sandbox leaves the others writable.
	Loaded []string
	// Shared says that those others are not configuration, so a push may change them too.
	Shared bool
}

// Paths returns every protected path.
func Paths() []Path {
	paths := []Path{
		{Name: ".vscode", Kind: Editor, Anywhere: true},
		{Name: ".idea", Kind: Editor, Anywhere: true},
		{Name: ".envrc", Kind: Shell, Anywhere: true},
		{Name: ".gitconfig", Kind: Git},
	}
	for _, name := range []string{
		".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".ripgreprc",
	} {
		paths = append(paths, Path{Name: name, Kind: Shell})
	}
	for _, d := range agent.All() {
		for _, path := range d.Paths.Project {
			paths = append(paths, Path{Name: path.Name, Kind: Agent, Anywhere: !path.Shared, Loaded: path.Loaded, Shared: path.Shared})
		}
	}
	return paths
}

// Unwritable returns what a sandbox must keep from being written, relative to the path's directory.
func (p Path) Unwritable() []string {
	if len(p.Loaded) == 0 {
		return []string{p.Name}
	}
	names := make([]string, len(p.Loaded))
	for i, entry := range p.Loaded {
		names[i] = p.Name + "/" + entry
	}
	return names
}
