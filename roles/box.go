package roles

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

const filesystemPrefix = "sandbox.filesystem."

// boxKeys are the keys that only box mode enforces.
func boxKeys() []key {
	list := func(name string, at func(*sandbox.Filesystem) *[]string) key {
		return field(filesystemPrefix+name, paths(), func(r *Role) *[]string { return at(&r.Sandbox.Filesystem) }).free()
	}
	return []key{
		list("read_file", func(f *sandbox.Filesystem) *[]string { return &f.ReadFile }),
		list("write_file", func(f *sandbox.Filesystem) *[]string { return &f.WriteFile }),
		list("list", func(f *sandbox.Filesystem) *[]string { return &f.List }),
		list("metadata", func(f *sandbox.Filesystem) *[]string { return &f.Metadata }),
		list("exec", func(f *sandbox.Filesystem) *[]string { return &f.Exec }).pinnedByEscapes(),
		field(keyPrograms, programMap(), func(r *Role) *programs { return &r.Sandbox.Programs }).free().pinnedByEscapes(),
	}
}

// checkBoxBounds checks two rules for an untrusted layer that span several keys: that only the operator gives
// a program the host's files or network, and that no grant goes around the operator's policy.
func (e *edit) checkBoxBounds(base *Role) {
	given := base.declared()
	for _, c := range e.role.declared() {
		if grant := operatorOnlyGrant(c.Grants); grant != "" && !slices.ContainsFunc(given, func(g declaration) bool { return reflect.DeepEqual(g, c) }) {
			e.fail(c.key, fmt.Sprintf("gives %s %s", c.Name, grant), "remove it, or ask the operator to declare "+c.Name)
		}
	}
	if !decidesFiles(base.Sandbox.Mode) || base.Sandbox.Policies == nil && !base.Sandbox.NoStockPolicy {
		return
	}
	for _, k := range table() {
		unseen := k.name == keyPrograms || strings.HasPrefix(k.name, filesystemPrefix)
		if extra, found := k.excess(&e.role, base); unseen && found {
			e.fail(k.name, fmt.Sprintf("adds %s, where the operator's policy for this role would not see it used", yamldoc.Quote(extra)),
				"remove it, or ask the operator to add it")
		}
	}
}

func (e *edit) checkBox() {
	role := &e.role
	boxed := decidesFiles(role.Sandbox.Mode)
	if len(role.Sandbox.Programs) > maxPrograms {
		e.fail(keyPrograms, fmt.Sprintf("has more than %d programs", maxPrograms), "remove some")
	}
	for _, name := range slices.Sorted(maps.Keys(role.MCP)) {
		if server := role.MCP[name]; showGrants(server.Grants) != "" && (!boxed || server.URL != "") {
			e.fail(keyMCP, fmt.Sprintf("gives %s grants of its own, which only a command in mode box can have", name), "remove them", keyMode)
		}
	}
	if !boxed {
		return
	}
	e.checkBuiltins()
	e.warnDefeatedForbids()
	e.warnUnequipped()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(role.Env)), role.Credentials) {
		if sandbox.IsReservedInBox(name) {
			e.fail(envPrefix+name, "cannot be set in mode box, since it would load code into a process or redirect it", "remove it", keyCredentials, keyMode)
		}
	}
	for _, c := range role.declared() {
		for _, name := range c.Credentials {
			if name != "GH_TOKEN" && !slices.Contains(role.Credentials, name) {
				e.fail(c.key, fmt.Sprintf("gives %s a credential that is not the role's", c.Name), "name only GH_TOKEN and the role's credentials", keyCredentials)
			}
		}
		e.warnApproximations(c.Name, c.Filesystem, c.key)
	}
	e.warnApproximations("the agent", role.Sandbox.Filesystem, filesystemKeys()...)
}

// warnApproximations says what is enforced in place of a list, at the first of the keys that the layer wrote.
func (e *edit) warnApproximations(process string, files sandbox.Filesystem, keys ...string) {
	for _, note := range files.Approximations() {
		e.warn(fmt.Sprintf("does not stop %s from %s", process, note), "nothing needs to change if that is acceptable", keys...)
	}
}

// filesystemKeys returns the whole names of the keys under sandbox.filesystem.
func filesystemKeys() []string {
	keys := children(filesystemPrefix)
	for i := range keys {
		keys[i] = filesystemPrefix + keys[i]
	}
	return keys
}
