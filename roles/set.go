package roles

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/webhook"
)

// MaxFileBytes is the size of the largest file that is read.
const MaxFileBytes = yamldoc.MaxBytes

// File is one layer's text, in UTF-8 or UTF-16.
type File struct {
	// Name is how origins and problems refer to the file.
	Name string
	Data []byte
	// Shared says that it is an organisation's.
	Shared bool
}

// FilePaths returns where a repository keeps its roles. The first that exists is the one to read.
func FilePaths() []string { return []string{".github/paddock.yml", ".github/paddock.yaml"} }

// Set is the roles that some layers resolve to. It never changes, and is safe for concurrent use.
type Set struct {
	ceiling Ceiling
	// operator is the roles as the trusted layers left them, which bound every later layer.
	operator map[string]Role
	roles    map[string]Role
	// rulebook is nil except in the set that [Load] returns.
	rulebook *rulebook
	// only, unless it is nil, names the roles that may run.
	only     []string
	required requiredModes
	// clashes holds, by role, what is wrong with the keys that overlapping rules gave it.
	clashes     map[string]Problem
	ceilingKeys []ceilingKey
	warnings    Problems
	// final says that no further layer applies.
	final bool
	// unstarted is for [Set.Unstarted].
	unstarted Problems
}

// Load lays the operator's file over the stock roles. It passes over the keys that are not about roles.
// In the ceiling, ${NAME} stands for getenv(NAME). The error is a [Problems].
func Load(file File, getenv func(string) string) (*Set, error) {
	stock, err := stockRoles()
	if err != nil {
		return nil, err
	}
	l := newLayer(file, stock, true)
	l.readOperator(l.root, getenv)
	l.set.operator = l.set.roles
	return l.result()
}

// Apply returns the set with an organisation's or a repository's file laid over it. A file with a
// mistake, or that asks for more than it may have, is refused whole. The error is a [Problems].
func (s *Set) Apply(file File) (*Set, error) {
	if s.final {
		return s, nil
	}
	l := newLayer(file, s, false)
	l.readRepository(l.root)
	return l.result()
}

// Alone returns a set of one role, which hands off to nobody and which no further layer changes.
func (s *Set) Alone(role Role) *Set {
	role.Next = nil
	return &Set{ceiling: s.ceiling, required: s.required, roles: map[string]Role{role.Name: role}, final: true}
}

// Schemas returns JSON Schemas for editors: of the keys that [Load] reads, and of a file for [Set.Apply].
func Schemas() (operator, repository []byte) {
	describe := func(trusted bool, read func(*layer, yamldoc.Value)) []byte {
		stock, _ := stockRoles() // Load reports a mistake in them.
		l := newLayer(File{}, stock, trusted)
		schema, _ := json.Marshal(yamldoc.Describe(func(v yamldoc.Value) { read(l, v) })) // A Schema always marshals.
		return schema
	}
	readOperator := func(l *layer, v yamldoc.Value) { l.readOperator(v, func(string) string { return "" }) }
	return describe(true, readOperator), describe(false, (*layer).readRepository)
}

// Ceiling returns the operator's ceiling.
func (s *Set) Ceiling() Ceiling { return s.ceiling.clone() }

// Warnings returns what is valid in the last file read but probably not what its author meant.
func (s *Set) Warnings() (distinct []Problem) {
	for _, p := range s.warnings {
		if !slices.Contains(distinct, p) { // A line under "stock" is read once for each role.
			distinct = append(distinct, p)
		}
	}
	return distinct
}

// Get returns the role with that name, in any case, unless it is disabled or [Forbidden].
func (s *Set) Get(name string) (Role, bool) {
	r, ok := s.roles[strings.ToLower(name)]
	if !ok || !s.runs(r) {
		return Role{}, false
	}
	return r.equipped(), true
}

// Lacks says why the set does not hand out a role.
func (s *Set) Lacks(name string) error {
	if forbidden, found := s.Forbids(name); found {
		return errors.New(forbidden.Reason())
	}
	if r, exists := s.roles[strings.ToLower(name)]; exists {
		cause, remedy := s.whyNotOffered(r)
		return fmt.Errorf("the role %s %s; %s", r.Name, cause, remedy)
	}
	var names []string
	for _, role := range s.All() {
		names = append(names, role.Name)
	}
	if names == nil {
		return fmt.Errorf("there is no role %q, nor any other; add one under roles in the operator's file", name)
	}
	return fmt.Errorf("there is no role %q; %s", name, yamldoc.Suggest(name, names))
}

// All returns the roles that may run, by name.
func (s *Set) All() []Role {
	return s.filter(func(Role) bool { return true })
}

// Match returns the roles that the event triggers as a label or an event, by name. It does not judge the sender.
func (s *Set) Match(event webhook.Event) []Role {
	return s.filter(func(r Role) bool {
		_, matched := r.Trigger(event)
		return matched
	})
}

// Having returns the roles with a trigger that matches, by name, and then any forbidden ones that have one.
func (s *Set) Having(matches func(Trigger) bool) []Role {
	has := func(r Role) bool { return slices.ContainsFunc(r.Triggers, matches) }
	found := s.filter(has)
	for _, forbidden := range s.Forbidden() {
		if has(forbidden.Role) {
			found = append(found, forbidden.Role)
		}
	}
	return found
}

func (s *Set) filter(keep func(Role) bool) []Role {
	var kept []Role
	for _, name := range slices.Sorted(maps.Keys(s.roles)) {
		if r := s.roles[name]; s.runs(r) && keep(r) {
			kept = append(kept, r.equipped())
		}
	}
	return kept
}
