package roles

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

const (
	maxRoles     = 100
	reservedName = "config"
)

// roleName fits in a branch's name and in a check run's.
var roleName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

// layer lays one file over a set.
type layer struct {
	file    string
	trusted bool
	// shared says that the file is an organisation's.
	shared bool
	root   yamldoc.Value

	set      *Set
	edits    []*edit
	problems Problems
	// underRules holds the roles under each of the operator's rules that changes some.
	underRules []*Set
}

func newLayer(file File, under *Set, trusted bool) *layer {
	l := layerOver(under, file.Name, trusted)
	l.shared = file.Shared
	l.root = yamldoc.Parse(file.Data, l.into(&l.problems), l.into(&l.set.warnings))
	return l
}

// layerOver returns a layer that has read nothing.
func layerOver(under *Set, file string, trusted bool) *layer {
	l := &layer{file: file, trusted: trusted, set: &Set{
		ceiling: under.ceiling, operator: under.operator, roles: map[string]Role{},
		only: under.only, required: under.required, clashes: under.clashes,
	}}
	maps.Copy(l.set.roles, under.roles)
	return l
}

func (l *layer) result() (*Set, error) {
	l.checkHandOffs()
	if err := l.problems.Err(); err != nil {
		return nil, err
	}
	l.findUnstarted()
	return l.set, nil
}

func (l *layer) into(list *Problems) yamldoc.Report {
	return func(line int, cause, suggestion string) {
		*list = append(*list, Problem{l.file, line, cause, suggestion})
	}
}

func (l *layer) readOperator(root yamldoc.Value, getenv func(string) string) {
	var own, rules, credentials []yamldoc.Value
	for _, v := range root.Among([]string{"ceiling", "stock", "roles", "repositories"}, func(v yamldoc.Value) {
		if v.Key == "credentials" && v.IsMap() {
			credentials = v.Fields()
		}
	}) {
		switch v.Key {
		case "ceiling":
			l.set.ceiling, l.set.ceilingKeys = readCeiling(v.Expanding(getenv), Ceiling{}), l.ceilingKeys(v)
		case "stock":
			l.readStock(v)
		case "repositories":
			rules = v.Fields()
		default:
			own = append(own, v) // after stock, wherever it stands in the file
		}
	}
	for _, v := range own {
		l.readRoles(v)
	}
	book := &rulebook{file: l.file, roles: maps.Clone(l.set.roles), credentials: credentials}
	for _, v := range rules {
		book.rules = append(book.rules, l.readRule(v, getenv))
	}
	l.set.rulebook = book
	l.checkRules()
	l.giveKeys(credentials)
}

func (l *layer) readRepository(root yamldoc.Value) {
	misplaced := func(v yamldoc.Value) {
		v.Fail("is not a key of a repository's file", `put each role under "roles:"; everything else belongs in the operator's file`)
	}
	var own []yamldoc.Value
	for _, v := range root.Among([]string{"version", "stock", "roles"}, misplaced) {
		switch v.Key {
		case "version":
			yamldoc.OneOf(v, "a version that this Paddock reads", "1")
		case "stock":
			l.readStock(v)
		default:
			own = append(own, v) // after stock, wherever it stands in the file
		}
	}
	for _, v := range own {
		l.readRoles(v)
	}
}

func (l *layer) readRoles(v yamldoc.Value) {
	fields := v.Fields()
	if len(fields) > maxRoles {
		v.Fail(fmt.Sprintf("has more than %d entries", maxRoles), "remove some")
		return
	}
	var seen []string
	for _, field := range fields {
		name := strings.ToLower(field.Key)
		switch {
		case !roleName.MatchString(name):
			field.Fail("is not a role's name", "use up to 40 letters, digits, hyphens and underscores")
		case name == reservedName:
			field.Fail("has the name of the check that reviews this file", "choose another name")
		case slices.Contains(seen, name):
			field.Fail("differs from an earlier role only in case", "keep one of them")
		default:
			seen = append(seen, name)
			l.readRole(name, field)
		}
	}
}

func (l *layer) readRole(name string, v yamldoc.Value) {
	before, exists := l.set.roles[name]
	switch {
	case exists:
	case l.trusted:
		before = newRole(name)
	default:
		before = l.set.ceiling.newRole(name)
	}
	e := &edit{at: v, before: before, role: before.clone(), written: map[string]yamldoc.Value{}}
	known := len(l.problems)
	l.readKeys(e, "", v)
	// The checks that follow would only repeat the problem of a value that could not be read.
	if len(l.problems) == known {
		e.dropSuperseded()
		l.attributePolicy(e)
		if !l.trusted {
			l.checkBounds(e, exists)
		}
	}
	if len(l.problems) == known && !e.role.Disabled {
		e.checkCoherent()
	}
	e.problems = slices.Clone(l.problems[known:])
	l.set.roles[name], l.edits = e.role, append(l.edits, e)
}

func (l *layer) readKeys(e *edit, prefix string, v yamldoc.Value) {
	for _, field := range fieldsBelow(prefix, v) {
		name := prefix + field.Key
		switch k, isKey := lookup(name); {
		case !isKey:
			l.readKeys(e, name+".", field)
		case !l.trusted && k.access == operatorOnly:
			field.Forbid("can be set only in the operator's file", "remove it, or ask the operator to set it")
		case k.read(field, &e.role):
			e.record(k, field, Origin{l.file, field.Line()})
		}
	}
}

// fieldsBelow returns the values whose keys may follow prefix, and reports the others.
func fieldsBelow(prefix string, v yamldoc.Value) []yamldoc.Value {
	if prefix == envPrefix {
		return v.Fields()
	}
	return v.Among(children(prefix), func(field yamldoc.Value) { unknownKey(field, prefix) })
}

// unknownKey recognises a real key at the wrong depth, the commonest mistake in YAML.
func unknownKey(v yamldoc.Value, prefix string) {
	for _, k := range table() {
		if i := strings.Index("."+k.name+".", "."+v.Key+"."); i >= 0 {
			v.Fail("is an unknown key", fmt.Sprintf("did you mean the role's %s? Write each part as a key of its own, indented under the last", k.name[:i+len(v.Key)]))
			return
		}
	}
	v.Unknown(children(prefix))
}
