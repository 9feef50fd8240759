package roles

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	keyPrograms = "sandbox.programs"
	maxPrograms = 100
)

// Servers returns the role's local MCP servers, for a Spec of box mode.
func (r Role) Servers() []sandbox.Program {
	var all []sandbox.Program
	for _, name := range slices.Sorted(maps.Keys(r.MCP)) {
		if server := r.MCP[name]; server.Command != nil {
			all = append(all, sandbox.Program{Name: name, Command: server.Command, Grants: server.Grants, Server: true})
		}
	}
	return all
}

func (s Sandbox) programSpecs() []sandbox.Program {
	var all []sandbox.Program
	for _, name := range slices.Sorted(maps.Keys(s.Programs)) {
		p := s.Programs[name]
		p.Name = name
		all = append(all, p)
	}
	return all
}

type programs = map[string]sandbox.Program

func programMap() kind[programs] {
	return mapOf(kind[sandbox.Program]{
		read: readProgram,
		show: func(p sandbox.Program) string { return showCommand(p.Command) + showGrants(p.Grants) },
		clone: func(p sandbox.Program) sandbox.Program {
			return sandbox.Program{Command: slices.Clone(p.Command), Grants: cloneGrants(p.Grants)}
		},
		excess:    func(p, limit sandbox.Program) (sandbox.Program, bool) { return p, !reflect.DeepEqual(p, limit) },
		hostPaths: func(p sandbox.Program) []string { return hostCommand(p.Command) },
	})
}

var programName = lazyRegexp(`^\w[\w.+-]{0,63}$`) //nolint:gochecknoglobals // A constant.

func readProgram(v yamldoc.Value) (p sandbox.Program, ok bool) {
	ok = true
	readers := grantReaders(&p.Grants, &ok)
	readers["command"] = into(&p.Command, &ok, readCommand)
	v.Read(readers)
	readyMade, isReadyMade := readyMadePrograms()[v.Key]
	switch {
	case !programName().MatchString(v.Key) || slices.Contains([]string{"bash", "sh", "zsh"}, v.Key):
		v.Fail("is not a name that a program can have", "use up to 64 letters, digits, dots, hyphens and underscores, but not a shell's name")
	case !ok || p.Command != nil:
		return p, ok
	case isReadyMade && showGrants(p.Grants) == "":
		return readyMade, true
	default:
		v.Fail("has no command", fmt.Sprintf("add one, like command: [/usr/bin/%s]", v.Key))
	}
	return p, false
}

// declared returns the role's programs and local servers, each with the key that declares it.
func (r *Role) declared() []declaration {
	var all []declaration
	for _, p := range r.Sandbox.programSpecs() {
		all = append(all, declaration{keyPrograms, p})
	}
	for _, s := range r.Servers() {
		all = append(all, declaration{keyMCP, s})
	}
	return all
}

type declaration struct {
	key string
	sandbox.Program
}
