package workspace

import (
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/paddock-app/paddock/internal/confine/protected"
)

// bareMarker is how a finding words a file by which git would take a directory for a repository.
const bareMarker = "part of a bare git repository"

// protectedByName indexes the protected paths, whose names are folded already.
var protectedByName = sync.OnceValue(func() map[string]protected.Path {
	byName := map[string]protected.Path{}
	for _, p := range protected.Paths() {
		if !p.Shared {
			byName[p.Name] = p
		}
	}
	return byName
})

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
		switch listed := protectedByName()[name]; {
		case name == "head" && !entries[i].isTree() && (top || bare),
			bare && slices.Contains([]string{"objects", "refs", "commondir", "config", "config.worktree", "hooks"}, name):
			kinds[i] = bareMarker
		case top || listed.Anywhere:
			kinds[i] = string(listed.Kind)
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
