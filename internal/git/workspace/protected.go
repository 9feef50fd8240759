package workspace

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// What a protected path is, as a finding words it.
const (
	agentConfig  = "agent configuration"
	shellConfig  = "shell configuration"
	editorConfig = "editor configuration"
	gitConfig    = "git configuration"
	bareMarker   = "part of a bare git repository"
)

// protectedAnywhere classifies the folded names that a tool obeys in whichever directory it is opened.
func protectedAnywhere(name string) string {
	switch name {
	case ".claude", ".claude.json", ".mcp.json", ".codex":
		return agentConfig
	case ".vscode", ".idea":
		return editorConfig
	case ".envrc":
		return shellConfig
	}
	return ""
}

// protectedAtTop classifies the folded names that matter only at the top of a checkout. Further down
// they are templates and fixtures.
func protectedAtTop(name string) string {
	switch name {
	case ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".ripgreprc":
		return shellConfig
	case ".gitconfig":
		return gitConfig
	}
	return ""
}

// classify returns what each entry of a directory is, or "" for one that is not protected.
func classify(entries []treeEntry, top bool) []string {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = fold(entry.name)
	}
	has := func(name string) bool { return slices.Contains(names, name) }
	// Git takes such a directory for a repository, and then obeys the config in it.
	bare := has("head") && (has("commondir") || has("objects") && has("refs"))

	kinds := make([]string, len(entries))
	for i, name := range names {
		switch {
		case name == "head" && !entries[i].isTree() && (top || bare),
			bare && slices.Contains([]string{"objects", "refs", "commondir", "config", "config.worktree", "hooks"}, name):
			kinds[i] = bareMarker
		case top && protectedAtTop(name) != "":
			kinds[i] = protectedAtTop(name)
		default:
			kinds[i] = protectedAnywhere(name)
		}
	}
	return kinds
}

// fold gives one spelling to the names that macOS or Windows takes for the same file.
func fold(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		name = strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return r
		}, norm.NFD.String(cases.Fold().String(name)))
	}
	return strings.TrimRight(strings.ToLower(name), ". ")
}

// isExempt reports whether file is one of the exempt paths or is inside one.
func isExempt(exempt []string, file string) bool {
	return slices.ContainsFunc(exempt, func(entry string) bool {
		return strings.HasPrefix(file+"/", path.Clean(entry)+"/")
	})
}
