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

var (
	assignment = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w*)[ \t]*=`)
	// quotedValue may span lines. A backslash escapes a quote only between double quotes.
	quotedValue  = regexp.MustCompile(`^[ \t]*(?:'([^']*)'|"((?s:[^"\\]|\\.)*)")`)
	valueComment = regexp.MustCompile(`[ \t]#.*`)
	// substitution matches what a shell would replace, and what is unlikely to be part of a key.
	substitution = regexp.MustCompile("(^|[^\\\\])\\$[{(]|^\\$[A-Z_][A-Z0-9_]*$|^`.*`$")
)

// parseEnvFile reads NAME=value lines. No problem repeats its line, which may hold a secret.
func parseEnvFile(file roles.File) (values map[string]string, problems roles.Problems) {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(file.Data), "\ufeff"))
	if strings.Contains(text, "\x00") {
		return nil, roles.Problems{{File: file.Name, Line: 1, Cause: "the file is not UTF-8 text", Suggestion: "save it as UTF-8"}}
	}
	values = map[string]string{}
	for number := 1; text != ""; {
		line, rest, _ := strings.Cut(text, "\n")
		var problem roles.Problem
		if name := assignment.FindStringSubmatch(line); name != nil {
			values[name[1]], rest, problem = cutEnvValue(text[len(name[0]):])
		} else if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			problem = roles.Problem{Cause: "the line sets no variable", Suggestion: "write NAME=value, with quotes around a value of several lines"}
		}
		if problem.Cause != "" {
			problem.File, problem.Line = file.Name, number
			problems = append(problems, problem)
		}
		number, text = number+strings.Count(text[:len(text)-len(rest)], "\n"), rest
	}
	return values, problems
}

// cutEnvValue reads the value at the start of text, and returns the lines after it. A problem has no Cause if all is well.
func cutEnvValue(text string) (value, rest string, problem roles.Problem) {
	line, rest, _ := strings.Cut(text, "\n")
	unexpanded := roles.Problem{Cause: "the value names a variable or a command, which is not expanded", Suggestion: "write the value itself, in single quotes if it has a $"}
	if quoted := quotedValue.FindStringSubmatch(text); quoted != nil {
		after, next, _ := strings.Cut(text[len(quoted[0]):], "\n")
		switch after = strings.TrimSpace(after); {
		case after != "" && after[0] != '#':
			return "", rest, roles.Problem{Cause: "the value's quotes do not enclose all of it", Suggestion: "put one pair of quotes around the whole value"}
		case substitution.MatchString(quoted[2]):
			return "", next, unexpanded
		}
		unescape := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`, `\$`, "$")
		return quoted[1] + unescape.Replace(quoted[2]), next, problem
	}
	value = strings.TrimSpace(valueComment.ReplaceAllString(line, ""))
	switch {
	case strings.IndexAny(value, `"'`) == 0:
		problem = roles.Problem{Cause: "the value's quote is never closed", Suggestion: "end the value with the same quote"}
	case strings.IndexAny(value, "“”‘’") == 0:
		problem = roles.Problem{Cause: "the value has typographic quotes", Suggestion: `write them as " or '`}
	case substitution.MatchString(value):
		problem = unexpanded
	}
	return value, rest, problem
}
