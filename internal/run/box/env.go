package box

import (
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/sandbox"
)

// environment returns what a client asked for, with the session's own value for each reserved variable.
// The locale has UTF-8 by default, since sed and grep would otherwise match bytes.
func (b *Broker) environment(asked []string) []string {
	env := parse(append([]string{"LANG=C.UTF-8"}, asked...))
	maps.DeleteFunc(env, func(name, _ string) bool { return sandbox.IsReservedInBox(name) })
	for name, value := range parse(b.config.Spec.Env) {
		if sandbox.IsReservedInBox(name) {
			env[name] = value
		}
	}
	return list(env)
}

// withoutOverrides puts the session's value back in each reserved variable that a script has set. One that
// it has unset stays so.
func (b *Broker) withoutOverrides(asked []string) []string {
	env := make([]string, 0, len(asked))
	for _, variable := range asked {
		name, _, _ := strings.Cut(variable, "=")
		if !sandbox.IsReservedInBox(name) || slices.Contains(b.config.Spec.Env, variable) {
			env = append(env, variable)
		} else if value, ok := parse(b.config.Spec.Env)[name]; ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// programEnvironment takes out what a program is not to hold, under whatever name the shell passed it.
// The program is nil for an exec entry.
func (b *Broker) programEnvironment(variables []string, program *sandbox.Program) []string {
	env, session := parse(variables), parse(b.config.Spec.Env)
	var withheld []string
	for _, credential := range b.config.Spec.Credentials {
		if program != nil && !program.Holds(credential.Name) {
			withheld = append(withheld, credential.Name)
		}
	}
	maps.DeleteFunc(env, func(name, value string) bool {
		if program != nil && program.Direct && strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			return true
		}
		return slices.Contains(b.config.AgentOnly, name) || slices.ContainsFunc(withheld, func(secret string) bool {
			return name == secret || session[secret] != "" && strings.Contains(value, session[secret])
		})
	})
	// The sandbox gives it a home. Its PATH is the session's, so that the caller cannot choose its helpers.
	delete(env, "HOME")
	env["PATH"], env["TMPDIR"] = strings.TrimPrefix(session["PATH"], wire.AliasDir+":"), session["TMPDIR"]
	return list(env)
}

func parse(variables []string) map[string]string {
	env := make(map[string]string, len(variables))
	for _, variable := range variables {
		if name, value, ok := strings.Cut(variable, "="); ok {
			env[name] = value
		}
	}
	return env
}

func list(env map[string]string) []string {
	variables := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		variables = append(variables, name+"="+env[name])
	}
	return variables
}
