package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/roles"
)

var assignment = regexp.MustCompile(`^(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(.*)$`)

// readEnvFile puts the variables of env_file in front of the environment's. A file that cannot be
// read is only the service's problem, so that a user who may not see the secrets can check the rest.
func (r *reader) readEnvFile(v yamldoc.Value) {
	if r.config.EnvFile = r.readPath(v); r.config.EnvFile == "" {
		return
	}
	file, err := ReadFile(r.config.EnvFile)
	if err != nil {
		r.config.deferred[v.Path()] = roles.Problem{
			File: r.config.name, Line: v.Line(),
			Cause:      fmt.Sprintf("env_file cannot be read: %v", errors.Unwrap(err)),
			Suggestion: "give a path, absolute or from this file's directory, that the service's user can read",
		}
		return
	}
	if len(file.Data) > roles.MaxFileBytes {
		v.Fail(fmt.Sprintf("is larger than %d KiB", roles.MaxFileBytes>>10), "name a file of NAME=value lines")
		return
	}
	values := map[string]string{}
	for i, line := range strings.Split(strings.TrimPrefix(string(file.Data), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if parts := assignment.FindStringSubmatch(line); parts != nil {
			values[parts[1]] = unquote(parts[2])
		} else if line != "" && line[0] != '#' {
			// The line is not repeated: it may be a secret.
			r.problems = append(r.problems, roles.Problem{
				File: file.Name, Line: i + 1, Cause: "the line sets no variable", Suggestion: "write NAME=value, on one line",
			})
		}
	}
	inherited := r.getenv
	r.getenv = func(name string) string { return cmp.Or(values[name], inherited(name)) }
}

func unquote(value string) string {
	if last := len(value) - 1; last > 0 && value[0] == value[last] && (value[0] == '"' || value[0] == '\'') {
		return value[1:last]
	}
	return value
}
