package tokens

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Permission is GitHub's name for a repository permission, such as "contents".
type Permission string

// The permissions that Paddock itself uses.
const (
	Administration Permission = "administration"
	Checks         Permission = "checks"
	Contents       Permission = "contents"
	Issues         Permission = "issues"
	Metadata       Permission = "metadata"
	PullRequests   Permission = "pull_requests"
	Statuses       Permission = "statuses"
	Workflows      Permission = "workflows"
)

// Level is how much of a [Permission] is held. The zero value is none.
type Level string

// The levels.
const (
	Read  Level = "read"
	Write Level = "write"
)

// Permissions is the access that a token carries.
type Permissions map[Permission]Level

// Allows reports whether p holds name at level or above.
func (p Permissions) Allows(name Permission, level Level) bool {
	// GitHub grants a few permissions at "admin", which includes write.
	order := []Level{Read, Write, "admin"}
	wanted := slices.Index(order, level)
	return wanted >= 0 && slices.Index(order, p[name]) >= wanted
}

// String lists the permissions in order, as in "contents: write, issues: read".
func (p Permissions) String() string {
	entries := make([]string, 0, len(p))
	for _, name := range slices.Sorted(maps.Keys(p)) {
		entries = append(entries, fmt.Sprintf("%s: %s", name, p[name]))
	}
	return strings.Join(entries, ", ")
}
