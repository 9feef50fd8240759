package roles

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

var repoName = lazyRegexp(`^\w[\w-]{0,99}/[\w.-]{1,100}$`) //nolint:gochecknoglobals // A constant.

// MatchRepository reports whether "owner/name" matches a pattern, in any case. In a pattern, * stands
// for anything but a slash.
func MatchRepository(pattern, repository string) bool {
	matched, _ := path.Match(strings.ToLower(pattern), strings.ToLower(repository)) // A malformed pattern matches nothing.
	return matched
}

// ParseRepository returns "owner/name" from a name as people type it, with space around it or a slash or .git at its end.
func ParseRepository(typed string) (string, error) {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSpace(typed), "/"), ".git")
	if !isRepoName(name) {
		return "", fmt.Errorf("%.100q is not a repository's name; write it like acme/widgets", typed)
	}
	return name, nil
}

func isRepoName(word string) bool {
	return repoName().MatchString(word) && strings.Trim(path.Base(word), ".") != "" && path.Ext(word) != ".git"
}

func readRepoName(v yamldoc.Value) (string, bool) {
	return yamldoc.As(v, "a repository", "write its owner and name, like acme/lib", func(word string) (string, bool) { return word, isRepoName(word) })
}

func raiseReadRepos(c Ceiling, limit, asked *Role) {
	for _, name := range asked.ReadRepos {
		if slices.ContainsFunc(c.ReadRepos, func(pattern string) bool { return MatchRepository(pattern, name) }) {
			limit.ReadRepos = union(limit.ReadRepos, []string{name})
		}
	}
}
