package config

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/roles"
)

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
	values, problems := parseEnvFile(file)
	r.problems = append(r.problems, problems...)
	inherited := r.getenv
	r.getenv = func(name string) string { return cmp.Or(values[name], inherited(name)) }
}
