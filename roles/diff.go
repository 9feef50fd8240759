package roles

import (
	"maps"
	"slices"
)

// Relation says how a change bears on what sessions can reach.
type Relation string

// The relations. A change that is not provably Same or Narrower is Wider.
const (
	Same     Relation = "same"
	Narrower Relation = "narrower"
	Wider    Relation = "wider"
)

// And returns the relation of two changes made together.
func (r Relation) And(other Relation) Relation {
	if r == Wider || other == Same {
		return r
	}
	return other
}

// Change is one key's value before and after, as plain text. An empty string is no value.
type Change struct {
	Key      string   `json:"key"`
	Before   string   `json:"before"`
	After    string   `json:"after"`
	Relation Relation `json:"relation"`
	// Origin is where After was set.
	Origin Origin `json:"origin,omitzero"`
}

// RoleDiff is how one role changed. Disabling a role removes it, and enabling one adds it.
type RoleDiff struct {
	Role     string   `json:"role"`
	Added    bool     `json:"added,omitempty"`
	Removed  bool     `json:"removed,omitempty"`
	Relation Relation `json:"relation"`
	Changes  []Change `json:"changes"`
}

// Diff returns the roles that differ between two sets, by name, and the relation of the whole change.
// An added role is wider, and a removed one narrower.
func Diff(before, after *Set) ([]RoleDiff, Relation) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before.roles)), maps.Keys(after.roles))
	slices.Sort(names)
	var diffs []RoleDiff
	overall := Same
	for _, name := range slices.Compact(names) {
		old, had := before.Get(name)
		now, has := after.Get(name)
		var d RoleDiff
		switch {
		case had && has:
			d = diffRole(&old, &now)
		case has:
			d = addedRole(now)
		case had:
			d = removedRole(old)
		}
		if len(d.Changes) > 0 {
			diffs, overall = append(diffs, d), overall.And(d.Relation)
		}
	}
	return diffs, overall
}

func diffRole(before, after *Role) RoleDiff {
	d := RoleDiff{Role: after.Name, Relation: Same}
	for _, k := range keysOf(before, after) {
		c := Change{k.name, k.show(before), k.show(after), k.compare(before, after), after.Origin(k.name)}
		if c.Before != c.After || c.Relation != Same {
			d.Changes, d.Relation = append(d.Changes, c), d.Relation.And(c.Relation)
		}
	}
	return d
}

func (k key) compare(before, after *Role) Relation {
	if _, gained := k.excess(after, before); gained {
		return Wider
	}
	if _, lost := k.excess(before, after); lost {
		return Narrower
	}
	return Same
}

func addedRole(r Role) RoleDiff {
	d := RoleDiff{Role: r.Name, Added: true, Relation: Wider}
	for _, s := range r.Settings() {
		d.Changes = append(d.Changes, Change{Key: s.Key, After: s.Value, Relation: Wider, Origin: r.Origin(s.Key)})
	}
	return d
}

func removedRole(r Role) RoleDiff {
	d := RoleDiff{Role: r.Name, Removed: true, Relation: Narrower}
	for _, s := range r.Settings() {
		d.Changes = append(d.Changes, Change{Key: s.Key, Before: s.Value, Relation: Narrower})
	}
	return d
}
