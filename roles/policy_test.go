package roles_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/paddock-app/paddock/roles"
)

const (
	forbidNet = `forbid(principal, action == Action::"net:connect", resource);`
	permitAll = `permit(principal, action, resource);`
)

func withPolicy(text, more string) string {
	return one(fmt.Sprintf("sandbox: {policy: %q, %s}", text, more))
}

func TestPoliciesAccumulateAndKeepTheirAuthor(t *testing.T) {
	set := mustResolve(t, "ceiling: {hosts: [a.example]}\n"+withPolicy(forbidNet, ""), withPolicy(permitAll, ""))
	got := mustGet(t, set, "r").Sandbox.Policies
	if len(got) != 2 || got[0].Text != forbidNet || !got[0].Operator || got[1].Operator ||
		!slices.Equal(got[1].Ceiling, []string{"a.example"}) || got[1].Origin.String() != "layer1.yml:1" {
		t.Errorf("got %+v", got)
	}
}

func TestPolicyMistakes(t *testing.T) {
	off := one("sandbox: {stock_policy: false}")
	mustResolve(t, off, withPolicy(forbidNet, ""))
	mustResolve(t, one(""), withPolicy(permitAll, "stock_policy: false"))
	for want, files := range map[string][]string{
		`paddock.yml:7: roles.r.sandbox.policy names the unknown action`: {
			"roles:\n  r:\n    sandbox:\n      policy: |\n        " + permitAll + "\n\n        forbid(principal, action == Action::\"x\", resource);\n",
		},
		"would undo what the operator set":                 {off, one("sandbox: {stock_policy: true}")},
		"has a permit, and the operator chose":             {off, withPolicy(permitAll, "")},
		"policy cannot be enforced, since":                 {withPolicy(forbidNet, "mode: none")},
		"stock_policy cannot be enforced":                  {one("sandbox: {stock_policy: false, network: {direct: true}}")},
		"fs:read, which cannot be enforced in mode claude": {withPolicy(`forbid(principal, action == Action::"fs:read", resource);`, "")},
	} {
		_, err := resolve(files[0], files[1:]...)
		wantProblem(t, err, want)
	}
}

func TestPolicyRelations(t *testing.T) {
	for _, test := range []struct {
		a, b          string
		forward, back roles.Relation
	}{
		{one(""), withPolicy(forbidNet, ""), roles.Narrower, roles.Wider},
		{one(""), withPolicy(permitAll, ""), roles.Wider, roles.Narrower},
		{one(""), one("sandbox: {stock_policy: false}"), roles.Narrower, roles.Wider},
		{withPolicy(forbidNet+permitAll, ""), withPolicy(permitAll+` @id("x") `+forbidNet, ""), roles.Same, roles.Same},
		{withPolicy(forbidNet, ""), withPolicy(`forbid(principal, action == Action::"mcp:call", resource);`, ""), roles.Wider, roles.Wider},
	} {
		a, b := mustResolve(t, test.a), mustResolve(t, test.b)
		_, forward := roles.Diff(a, b)
		_, back := roles.Diff(b, a)
		if forward != test.forward || back != test.back {
			t.Errorf("%s to %s is %s and back is %s, want %s and %s", test.a, test.b, forward, back, test.forward, test.back)
		}
	}
}
