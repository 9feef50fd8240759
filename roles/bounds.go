package roles

import (
	"cmp"
	"fmt"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// checkBounds holds an untrusted layer to the operator's role of that name and to the ceiling. It
// judges the resulting role, not the lines written, so a limit lost as a side effect counts too.
func (l *layer) checkBounds(e *edit, exists bool) {
	ceiling := l.set.ceiling
	base, fromOperator := l.set.operator[e.role.Name]
	if !fromOperator {
		base = ceiling.newRole(e.role.Name)
	}
	if exists && !confines(e.before.Sandbox.Mode) && len(e.written) > 0 {
		e.at.Fail(fmt.Sprintf("has mode %s, so only the operator can change it", e.before.Sandbox.Mode), "remove it, or give your role another name")
		return
	}
	// The default mode is no grant: once the ceiling lists modes, a repository's own role needs one of them.
	if !fromOperator && !e.role.Disabled && ceiling.Modes != nil && !allowsMode(ceiling, &e.role) {
		e.failAbove(keyMode, string(e.role.Sandbox.Mode), "ceiling.modes")
		return
	}
	// The ceiling grants a credential only as a placeholder. Another enforcer would expose the real value.
	if base.Sandbox.Enforcer != "" && len(union(base.Credentials, e.role.Credentials)) > len(base.Credentials) {
		e.fail(keyCredentials, "cannot grow in a role that holds real values, as one with "+keyEnforcer+" does", "remove it, or give your role another name")
		return
	}
	if !l.checkSchedule(e, &base) || !e.checkLostTurns(&base) {
		return
	}
	e.warnLostKey()
	e.checkBoxBounds(&base)
	escape, limit := escapeOf(&base), base.clone()
	for _, k := range keysOf(&base, &e.role) {
		if k.access == bounded {
			k.raise(ceiling, &limit, &e.role)
		}
		if p, found := k.hostPath(&e.role, &base); found {
			e.fail(k.name, fmt.Sprintf("names %s, which is outside the workspace", yamldoc.Quote(p)), "use a path relative to the repository's root, or ask the operator to add it")
		} else if k.pinned && escape != "" && k.compare(&base, &e.role) != Same {
			e.fail(k.name, "cannot change in a role to which the operator gave "+escape, "remove it, or give your role another name", keyAgentCommand, keyMode)
		} else if extra, found := k.excess(&e.role, &limit); found && k.access != free {
			e.failAbove(k.name, extra, cmp.Or(k.bound, "it in the operator's role"))
		}
	}
}

func (e *edit) failAbove(name, extra, bound string) {
	cause := fmt.Sprintf("asks for %s, which is above the ceiling", yamldoc.Quote(extra))
	if extra == "" {
		cause = "would undo what the operator set"
	}
	e.fail(name, cause, "ask for less, or ask the operator to change "+bound)
}

// escapeOf returns a key with which the role gives up part of its sandbox, or "".
func escapeOf(r *Role) string {
	for _, k := range table() {
		if k.escapes && k.show(r) != "" {
			return k.name
		}
	}
	for _, d := range r.declared() {
		if d.Direct {
			return "network.direct for " + d.Name
		}
	}
	return ""
}
