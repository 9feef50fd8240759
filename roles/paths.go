package roles

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// paths compares entries exactly. One below another is not known to be less: it may be a symlink, or
// a credential store, which opens only when it is named.
func paths() kind[[]string] {
	k := names(readPath)
	k.hostPaths = func(entries []string) []string { return slices.DeleteFunc(slices.Clone(entries), inWorkspace) }
	return k
}

var shellPattern = regexp.MustCompile(`[*?\\$]|^~[^/]`)

// readPath refuses patterns, because a deny that matched only its own spelling would protect nothing.
func readPath(v yamldoc.Value) (string, bool) {
	p, ok := yamldoc.As(v, "a plain path", "name a file or a directory, with forward slashes and no wildcards, variables or ~user",
		func(word string) (string, bool) { return cleanPath(word), !shellPattern.MatchString(word) })
	const asList = "write several paths as a list, like [.env, secrets]"
	if strings.Contains(p, ", ") {
		v.Reject("one path", asList)
		return "", false
	}
	if strings.Contains(p, " ") {
		v.Warn("holds a space, and is read as one path", asList)
	}
	return p, ok
}

// cleanPath keeps a leading ~, and does not turn "./~" into one.
func cleanPath(p string) string {
	if rest, home := strings.CutPrefix(p, "~/"); home {
		return strings.TrimSuffix("~/"+path.Clean("./"+rest), "/.")
	}
	clean := path.Clean(p)
	if strings.HasPrefix(clean, "~") && !strings.HasPrefix(p, "~") {
		return "./" + clean
	}
	return clean
}

func readRepoPath(v yamldoc.Value) (string, bool) {
	p, ok := readPath(v)
	if ok && !inWorkspace(p) {
		v.Reject("a path inside the repository", "write it relative to the repository's root")
		return "", false
	}
	return p, ok
}

func inWorkspace(p string) bool {
	return filepath.IsLocal(p) && !strings.HasPrefix(path.Clean(p), "~")
}

func readPathEntry(v yamldoc.Value) (string, bool) {
	dir, ok := readRepoPath(v)
	if ok && strings.Contains(dir, ":") {
		v.Reject("one directory", "write several as a list, like [.venv/bin, node_modules/.bin]")
		return "", false
	}
	return dir, ok
}

func (e *edit) checkPath() {
	if box := e.role.Sandbox; len(e.role.Path) > 0 && !box.Spec().TakesPath() {
		e.fail(keyPath, "cannot be used in "+box.modeName()+", which confines commands through programs on PATH",
			"remove it, or use mode claude or container", keyMode, keyEnforcer)
	}
}
