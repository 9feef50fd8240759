package roles

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

const keySetup = "setup"

var repoName = lazyRegexp(`^\w[\w-]{0,99}/[\w.-]{1,100}$`) //nolint:gochecknoglobals // A constant.

// repoList is a list of repositories, whose names GitHub takes in any case.
func repoList() kind[[]string] {
	return listOf(readRepoName, showPlain, func(limit []string) func(string) bool {
		return func(name string) bool {
			return slices.ContainsFunc(limit, func(allowed string) bool { return strings.EqualFold(name, allowed) })
		}
	})
}

func readRepoName(v yamldoc.Value) (string, bool) {
	return yamldoc.As(v, "a repository", "write its owner and name, like acme/lib", func(word string) (string, bool) {
		return word, repoName().MatchString(word) && strings.Trim(path.Base(word), ".") != "" && path.Ext(word) != ".git"
	})
}

func raiseReadRepos(c Ceiling, limit, asked *Role) {
	for _, name := range asked.ReadRepos {
		if slices.ContainsFunc(c.ReadRepos, func(pattern string) bool { return MatchRepository(pattern, name) }) {
			limit.ReadRepos = union(limit.ReadRepos, []string{name})
		}
	}
}

// shellCommands is a list in which order and repetition count.
func shellCommands() kind[[]string] {
	return kind[[]string]{
		read: func(v yamldoc.Value) ([]string, bool) { return readList(v, readShellCommand) },
		show: func(commands []string) string {
			shown := make([]string, len(commands))
			for i, command := range commands {
				shown[i] = strconv.Quote(command)
			}
			return strings.Join(shown, ", ")
		},
		clone: slices.Clone[[]string],
		excess: func(commands, limit []string) ([]string, bool) {
			return commands, len(commands) > 0 && !slices.Equal(commands, limit)
		},
	}
}

func readShellCommand(v yamldoc.Value) (string, bool) {
	text, ok := v.Text()
	if text = strings.TrimSpace(text); ok && text == "" {
		v.Fail("is empty", "write a shell command, like go mod download")
		return "", false
	}
	return text, ok
}

func (e *edit) checkSetup() {
	if len(e.role.Setup) > 0 && e.role.Sandbox.Enforcer != "" {
		e.fail(keySetup, "would run unconfined, since sandbox.enforcer confines only Claude Code's own commands", "remove one of them", keyEnforcer)
	}
}
