package roles

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	keyPrograms = "sandbox.programs"
	maxPrograms = 100
)

// namedList is one of the lists that a program can have.
type namedList struct {
	key     string
	entries *[]string
	grants  bool
}

func grantLists(g *sandbox.Grants) []namedList {
	f := &g.Filesystem
	return []namedList{
		{"read", &f.Read, true}, {"write", &f.Write, true}, {"read_file", &f.ReadFile, true}, {"write_file", &f.WriteFile, true},
		{"list", &f.List, true}, {"deny", &f.Deny, false}, {"deny_write", &f.DenyWrite, false},
	}
}

// grantReaders returns the readers of the keys that a program and a server share, which report to check.
func grantReaders(g *sandbox.Grants, check func(valid bool)) yamldoc.Readers {
	lists := yamldoc.Readers{}
	for _, l := range grantLists(g) {
		lists[l.key] = func(v yamldoc.Value) { into(l.entries, check)(paths().read(v)) }
	}
	return yamldoc.Readers{
		"filesystem": func(v yamldoc.Value) { v.Read(lists) },
		"network": func(v yamldoc.Value) {
			v.Read(yamldoc.Readers{"direct": func(v yamldoc.Value) { into(&g.Direct, check)(v.Bool()) }})
		},
		"credentials": func(v yamldoc.Value) {
			held, valid := names(yamldoc.Value.Word).read(v)
			into(&g.Credentials, check)(append([]string{}, held...), valid)
		},
	}
}

func into[T any](field *T, check func(valid bool)) func(T, bool) {
	return func(value T, valid bool) {
		*field = value
		check(valid)
	}
}

func cloneGrants(g sandbox.Grants) sandbox.Grants {
	for _, l := range grantLists(&g) {
		*l.entries = slices.Clone(*l.entries)
	}
	g.Credentials = slices.Clone(g.Credentials)
	return g
}

// showGrants describes the grants after a command. It is empty if there are none.
func showGrants(g sandbox.Grants) string {
	var parts []string
	for _, l := range grantLists(&g) {
		if len(*l.entries) > 0 {
			parts = append(parts, l.key+" "+strings.Join(*l.entries, " "))
		}
	}
	if g.Direct {
		parts = append(parts, "direct network")
	}
	if g.Credentials != nil {
		parts = append(parts, "credentials ["+strings.Join(g.Credentials, " ")+"]")
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// operatorOnlyGrant names a grant that reaches beyond the workspace and the gateway, or returns "".
func operatorOnlyGrant(g sandbox.Grants) string {
	if g.Direct {
		return "network.direct"
	}
	for _, l := range grantLists(&g) {
		if outside := paths().hostPaths(*l.entries); l.grants && len(outside) > 0 {
			return yamldoc.Quote(outside[0]) + ", which is outside the workspace"
		}
	}
	return ""
}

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

// programMap merges by name: a later layer replaces a program whole.
func programMap() kind[programs] {
	merge := func(layers ...programs) (merged programs) {
		for _, layer := range layers {
			for name, p := range layer {
				if merged == nil {
					merged = programs{}
				}
				merged[name] = sandbox.Program{Command: slices.Clone(p.Command), Grants: cloneGrants(p.Grants)}
			}
		}
		return merged
	}
	return kind[programs]{
		read: readPrograms,
		show: func(all programs) string {
			var shown []string
			for _, name := range slices.Sorted(maps.Keys(all)) {
				shown = append(shown, name+": "+showCommand(all[name].Command)+showGrants(all[name].Grants))
			}
			return strings.Join(shown, "; ")
		},
		clone: func(all programs) programs { return merge(all) },
		merge: func(earlier, later programs) programs { return merge(earlier, later) },
		excess: func(all, limit programs) (programs, bool) {
			extra := maps.Clone(all)
			maps.DeleteFunc(extra, func(name string, p sandbox.Program) bool { return reflect.DeepEqual(p, limit[name]) })
			return extra, len(extra) > 0
		},
		hostPaths: func(all programs) (paths []string) {
			for _, name := range slices.Sorted(maps.Keys(all)) {
				paths = append(paths, commandLine().hostPaths(all[name].Command)...)
			}
			return paths
		},
	}
}

func readPrograms(v yamldoc.Value) (programs, bool) {
	programName := regexp.MustCompile(`^\w[\w.+-]{0,63}$`)
	all, ok := programs{}, true
	check := func(valid bool) { ok = ok && valid }
	for _, field := range v.Fields() {
		var p sandbox.Program
		hasCommand := false
		readers := grantReaders(&p.Grants, check)
		readers["command"] = func(v yamldoc.Value) {
			hasCommand = true
			into(&p.Command, check)(readCommand(v))
		}
		field.Read(readers)
		if readyMade, ok := readyMadePrograms()[field.Key]; ok && !hasCommand && showGrants(p.Grants) == "" {
			p, hasCommand = readyMade, true
		}
		switch {
		case !programName.MatchString(field.Key) || slices.Contains([]string{"bash", "sh", "zsh"}, field.Key):
			field.Fail("is not a name that a program can have", "use up to 64 letters, digits, dots, hyphens and underscores, but not a shell's name")
			ok = false
		case !hasCommand:
			field.Fail("has no command", fmt.Sprintf("add one, like command: [/usr/bin/%s]", field.Key))
			ok = false
		}
		all[field.Key] = p
	}
	return all, ok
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
