package roles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// ceilingKey is a key that the operator wrote in a ceiling.
type ceilingKey struct {
	name, path string
	at         Origin
}

func (l *layer) ceilingKeys(ceiling yamldoc.Value) (keys []ceilingKey) {
	ceiling.Among(nil, func(v yamldoc.Value) { keys = append(keys, ceilingKey{v.Key, v.Path(), Origin{l.file, v.Line()}}) })
	return keys
}

// overlaid returns the keys in force when a rule's ceiling lies over the general one.
func overlaid(general, rule []ceilingKey) []ceilingKey {
	kept := slices.DeleteFunc(slices.Clone(general), func(g ceilingKey) bool {
		return slices.ContainsFunc(rule, func(r ceilingKey) bool { return r.name == g.name })
	})
	return append(kept, rule...)
}

// Exemption is a key of the ceiling that seems to forbid what one of the operator's roles does.
type Exemption struct {
	Problem
	// Usual says that the key is in the general ceiling and only grants, so that this is most likely meant.
	Usual bool
}

// Exemptions returns those of a set that no organisation's or repository's file has changed.
func (s *Set) Exemptions() (found []Exemption) {
	all := s.All()
	for _, written := range s.ceilingKeys {
		var names []string
		for _, role := range all {
			if s.ceiling.seemsToForbid(written.name, &role) {
				names = append(names, role.Name)
			}
		}
		if names == nil {
			continue
		}
		suggestion := "if it should hold for them too, change them under stock, roles or a rule's overrides"
		if written.name == "modes" {
			suggestion = `to require a mode of every role, write modes directly under a rule, like repositories: {"acme/*": {modes: [box]}}`
		}
		found = append(found, Exemption{Problem{
			File: written.at.File, Line: written.at.Line, Suggestion: suggestion,
			Cause: fmt.Sprintf("%s does not bind the operator's own roles, and these go beyond it: %s", written.path, strings.Join(names, ", ")),
		}, written.name != "modes" && strings.HasPrefix(written.path, "ceiling.")})
	}
	return found
}

// seemsToForbid reports whether one of the ceiling's keys would refuse the role to a repository.
func (c Ceiling) seemsToForbid(name string, role *Role) bool {
	if name == "modes" { // An empty list is the way to forbid new roles.
		return len(c.Modes) > 0 && !allowsMode(c, role)
	}
	limit := c.newRole(role.Name)
	return slices.ContainsFunc(table(), func(k key) bool {
		if !strings.HasPrefix(k.bound, "ceiling."+name) {
			return false
		}
		k.raise(c, &limit, role)
		_, beyond := k.excess(role, &limit)
		return beyond
	})
}
