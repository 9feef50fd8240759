package roles

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

// PolicyKey is the key, and the [Setting], that has a role's Cedar rules.
const PolicyKey = "sandbox.policy"

const keyStockPolicy = "sandbox.stock_policy"

// Policy is the Cedar rules that one file gave a role.
type Policy struct {
	Text string `json:"text"`
	// Origin is the first line of Text.
	Origin Origin `json:"origin"`
	// Operator is set for the operator's rules. The permits of any others reach only what the role
	// lists, and the hosts in Ceiling.
	Operator bool     `json:"operator,omitempty"`
	Ceiling  []string `json:"ceiling,omitempty"`
}

// policies accumulate, so that no layer can drop a forbid, or a rule that sets a mark for one.
func policies() kind[[]Policy] {
	return kind[[]Policy]{
		read:  readPolicy,
		merge: func(earlier, later []Policy) []Policy { return slices.Concat(earlier, later) },
		show: func(all []Policy) string {
			texts := make([]string, len(all))
			for i, p := range all {
				texts[i] = strings.TrimSpace(p.Text)
			}
			return strings.Join(texts, "\n")
		},
		clone: func(all []Policy) []Policy {
			all = slices.Clone(all)
			for i := range all {
				all[i].Ceiling = slices.Clone(all[i].Ceiling)
			}
			return all
		},
		excess: func(all, limit []Policy) ([]Policy, bool) {
			return all, gainsPermit(all, limit) || losesForbid(all, limit)
		},
	}
}

func readPolicy(v yamldoc.Value) ([]Policy, bool) {
	text, ok := v.Text()
	if !ok {
		return nil, false
	}
	problems := policy.Check(text)
	for _, p := range problems {
		v.AtTextLine(p.Line).Fail(p.Cause, p.Suggestion)
	}
	return []Policy{{Text: text, Origin: Origin{Line: v.AtTextLine(1).Line()}}}, problems == nil
}

func gainsPermit(all, limit []Policy) bool {
	return slices.ContainsFunc(all, func(p Policy) bool {
		var had []string
		for _, old := range limit {
			if old.Operator || !p.Operator && slices.Equal(old.Ceiling, p.Ceiling) {
				had = append(had, policy.ClausesOf(old.Text).Permits...)
			}
		}
		return len(union(had, policy.ClausesOf(p.Text).Permits)) > len(had)
	})
}

func losesForbid(all, limit []Policy) bool {
	var kept []string
	for _, p := range all {
		kept = append(kept, policy.ClausesOf(p.Text).Forbids...)
	}
	return slices.ContainsFunc(limit, func(old Policy) bool { return len(union(kept, policy.ClausesOf(old.Text).Forbids)) > len(kept) })
}

// stockPolicyKey is written as stock_policy, which is true unless a file says otherwise.
func stockPolicyKey() key {
	off := flag(restricts)
	off.read = func(v yamldoc.Value) (bool, bool) {
		on, ok := v.Bool()
		return !on, ok
	}
	off.show = func(off bool) string {
		if off {
			return "false"
		}
		return ""
	}
	return field(keyStockPolicy, off, func(r *Role) *bool { return &r.Sandbox.NoStockPolicy })
}

// attributePolicy records who wrote the rules that a layer added, and so how far their permits reach.
func (l *layer) attributePolicy(e *edit) {
	if !e.wrote(PolicyKey) {
		return
	}
	p := &e.role.Sandbox.Policies[len(e.role.Sandbox.Policies)-1]
	p.Origin.File, p.Operator = l.file, l.trusted
	if l.trusted {
		return
	}
	p.Ceiling = slices.Clone(l.set.ceiling.Hosts)
	if l.set.operator[e.role.Name].Sandbox.NoStockPolicy && policy.ClausesOf(p.Text).Permits != nil {
		e.fail(PolicyKey, "has a permit, and the operator chose this role's permits with stock_policy: false", "keep only forbids, or ask the operator to add it")
	}
}

// checkPolicy refuses rules that the role's mode would never evaluate.
func (e *edit) checkPolicy() {
	box := e.role.Sandbox
	if box.Policies == nil && !box.NoStockPolicy {
		return
	}
	name := PolicyKey
	if box.Policies == nil {
		name = keyStockPolicy
	}
	inspecting := box.Spec()
	inspecting.Network.Inspect = true
	if box.Network.Direct || slices.Contains(inspecting.Unsupported(), "network.inspect") {
		e.fail(name, "cannot be enforced, since the role's traffic need not pass the gateway", "remove it, or choose a sandbox that has one", keyMode)
		return
	}
	if decidesFiles(box.Mode) {
		return
	}
	boxOnly := []policy.Action{policy.ShellExec, policy.FSRead, policy.FSWrite, policy.FSDelete, policy.FSMove}
	for _, p := range box.Policies {
		named := policy.NamedActions(p.Text)
		if i := slices.IndexFunc(named, func(a policy.Action) bool { return slices.Contains(boxOnly, a) }); i >= 0 {
			e.fail(name, fmt.Sprintf("has a rule for %s, which cannot be enforced in mode %s", named[i], box.Mode), "remove that rule, or choose mode box", keyMode)
			return
		}
	}
}

// decidesFiles reports whether the mode asks the policy about each command and file.
func decidesFiles(mode sandbox.Mode) bool { return mode == sandbox.Box }
