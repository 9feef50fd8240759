// Package subpath says whether one path lies in another. Paths are clean and absolute, and are
// compared as text: no link is followed.
package subpath

import (
	"slices"
	"strings"
)

// Within reports whether path is dir or lies below it. Nothing lies in an empty dir.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny reports whether path is [Within] one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}
