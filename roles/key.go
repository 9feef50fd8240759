package roles

import (
	"slices"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// access is what an organisation's or a repository's file may do with a key.
type access int

const (
	operatorOnly access = iota
	bounded
	free
)

// key is everything that is known about one of a role's keys.
type key struct {
	name string

	// read stores a file's value in a role, and reports whether it was valid.
	read func(yamldoc.Value, *Role) bool
	// show is empty for a key without a value.
	show func(*Role) string
	copy func(to, from *Role)
	// excess returns what r has that limit is not known to allow. The ceiling and Diff both use it.
	excess func(r, limit *Role) (string, bool)
	// accumulates says that layers add to the value instead of replacing it.
	accumulates bool

	access access
	// bound names what limits a bounded key, and raise lifts limit as far as that allows.
	bound string
	raise func(c Ceiling, limit, asked *Role)
	// pinned says that only the operator may change the key in a role that has an escape.
	pinned bool
	// escapes says that any value gives up part of the sandbox.
	escapes bool
	// hostPath returns a path outside the workspace that r names and base does not.
	hostPath func(r, base *Role) (string, bool)
}

// accessor gets and sets one value of a role.
type accessor[T any] struct {
	get func(*Role) T
	set func(*Role, T)
}

// field makes an operator-only key of a struct field.
func field[T any](name string, kind kind[T], at func(*Role) *T) key {
	return newKey(name, kind, accessor[T]{
		get: func(r *Role) T { return *at(r) },
		set: func(r *Role, value T) { *at(r) = value },
	})
}

func newKey[T any](name string, kind kind[T], at accessor[T]) key {
	return key{
		name: name,
		read: func(v yamldoc.Value, r *Role) bool {
			value, ok := kind.read(v)
			if !ok {
				return false
			}
			if kind.merge != nil {
				value = kind.merge(at.get(r), value)
			}
			at.set(r, value)
			return true
		},
		show: func(r *Role) string { return kind.show(at.get(r)) },
		copy: func(to, from *Role) { at.set(to, kind.clone(at.get(from))) },
		excess: func(r, limit *Role) (string, bool) {
			extra, found := kind.excess(at.get(r), at.get(limit))
			return kind.show(extra), found
		},
		accumulates: kind.merge != nil,
		hostPath: func(r, base *Role) (string, bool) {
			if kind.hostPaths == nil {
				return "", false
			}
			had := kind.hostPaths(at.get(base))
			for _, p := range kind.hostPaths(at.get(r)) {
				if !slices.Contains(had, p) {
					return p, true
				}
			}
			return "", false
		},
	}
}

// free lets a repository give the key any valid value.
func (k key) free() key {
	k.access = free
	return k
}

// bounded lets a repository go as far as the operator's role of that name, or as far as raise allows.
func (k key) bounded(bound string, raise func(c Ceiling, limit, asked *Role)) key {
	k.access, k.bound, k.raise = bounded, bound, raise
	return k
}

// listedIn bounds a key by a part of the ceiling that either allows the value asked for or does not.
func (k key) listedIn(bound string, allows func(c Ceiling, asked *Role) bool) key {
	return k.bounded(bound, func(c Ceiling, limit, asked *Role) {
		if allows(c, asked) {
			k.copy(limit, asked)
		}
	})
}

// narrowOnly lets a repository go as far as the operator's role of that name.
func (k key) narrowOnly() key {
	return k.bounded("it in the operator's role", func(Ceiling, *Role, *Role) {})
}

// pinnedByEscapes marks a key that chooses what runs, or where.
func (k key) pinnedByEscapes() key {
	k.pinned = true
	return k
}

// escape marks a key that gives up part of the sandbox.
func (k key) escape() key {
	k.escapes = true
	return k
}

// reset returns the key to its default.
func (k key) reset(r *Role) {
	defaults := newRole(r.Name)
	k.copy(r, &defaults)
	delete(r.Origins, k.name)
}
