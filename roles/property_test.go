package roles_test

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
)

// dice makes files at random. Its seed is fixed, so a failure repeats.
type dice struct{ *rand.Rand }

func newDice() dice { return dice{rand.New(rand.NewPCG(1, 2))} }

// maybe returns "key: value, " for one of the values, or half the time nothing.
func (d dice) maybe(key string, values ...string) string {
	if d.IntN(2) == 0 {
		return ""
	}
	return key + ": " + values[d.IntN(len(values))] + ", "
}

func (d dice) hosts(key string) string {
	return d.maybe(key, "[]", "a.example", "A.example.", "a.example:443", `"*.example"`, `"*.a.example"`, "[a.example, b.example]", `"*"`)
}

func (d dice) grants() string {
	return d.maybe("timeout", "5m", "30m", "2h") + d.maybe("credentials", "[]", "A", "[A, B]") +
		d.maybe("permissions", "{contents: read}", "{contents: write}", "{issues: none}", "{issues: read}", "{issues: write}")
}

func (d dice) role() string {
	return one(d.grants() + "sandbox: {network: {" + d.hosts("allow") + d.hosts("deny") + "}, " +
		d.maybe("filesystem", "{deny: .env}", "{write: out}", "{write: /srv}") + "}")
}

// reach lists what a role can do. It asks the gateway's policy about hosts, and so does not rely
// on the comparison that is under test.
func reach(t *testing.T, r roles.Role) []string {
	t.Helper()
	var can []string
	add := func(what string, allowed bool) {
		if allowed {
			can = append(can, what)
		}
	}
	rules, err := policy.New(policy.Rules{Allow: r.Sandbox.Network.Allow, Deny: r.Sandbox.Network.Deny}, policy.NewLog(nil))
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{"a.example:443", "a.example:80", "b.example:443", "x.a.example:443", "other.test:443"} {
		endpoint, _ := policy.ParseEndpoint(target, 443)
		add(target, rules.Decide(policy.Request{Action: policy.NetConnect, Endpoint: endpoint, Target: target}).Allowed)
	}
	add("push", r.Permissions.Allows(tokens.Contents, tokens.Write))
	add("read issues", r.Permissions.Allows(tokens.Issues, tokens.Read))
	add("write issues", r.Permissions.Allows(tokens.Issues, tokens.Write))
	add("run 10m", r.Timeout > 10*time.Minute)
	add("run 1h", r.Timeout > time.Hour)
	add("read .env", !slices.Contains(r.Sandbox.Filesystem.Deny, ".env"))
	add("write /srv", slices.Contains(r.Sandbox.Filesystem.Write, "/srv"))
	return append(can, r.Credentials...)
}

func beyond(can, limit []string) []string {
	return slices.DeleteFunc(slices.Clone(can), func(what string) bool { return slices.Contains(limit, what) })
}

func TestDiffNeverMissesAWidening(t *testing.T) {
	t.Parallel()
	d, seen := newDice(), map[roles.Relation]int{}
	for range 800 {
		first := d.role()
		second := d.role()
		if d.IntN(20) == 0 {
			second = first
		}
		a, b := mustResolve(t, first), mustResolve(t, second)
		_, forward := roles.Diff(a, b)
		_, back := roles.Diff(b, a)
		seen[forward]++
		if gained := beyond(reach(t, mustGet(t, b, "r")), reach(t, mustGet(t, a, "r"))); len(gained) > 0 && forward != roles.Wider {
			t.Fatalf("%s%sgains %q, and is called %s", first, second, gained, forward)
		}
		if (forward == roles.Same) != (back == roles.Same) || forward == roles.Narrower && back != roles.Wider || first == second && forward != roles.Same {
			t.Fatalf("%s%sis %s, and back is %s", first, second, forward, back)
		}
	}
	if min(seen[roles.Same], seen[roles.Narrower], seen[roles.Wider]) < 10 {
		t.Errorf("too few of some relation: %v", seen)
	}
}

func TestNoLayersGetPastTheCeiling(t *testing.T) {
	t.Parallel()
	d, accepted, refused := newDice(), 0, 0
	for range 800 {
		hosts, grants := d.hosts("KEY"), strings.Replace(d.grants(), "{issues: none}", "{}", 1)
		operator := "ceiling: {" + strings.Replace(hosts, "KEY", "hosts", 1) + grants + "}\n" + d.role()
		layers := []string{d.role(), d.role()}[:1+d.IntN(2)]
		set, err := resolve(operator, layers...)
		if err != nil {
			refused++
			continue
		}
		accepted++
		// The ceiling as a role: it grants hosts, time, credentials and permissions, and lifts no deny.
		if !strings.Contains(grants, "timeout") {
			grants += "timeout: 1s, "
		}
		ceiling := one(grants + "sandbox: {filesystem: {deny: .env}, network: {" + strings.Replace(hosts, "KEY", "allow", 1) + "}}")
		base, top := mustGet(t, mustResolve(t, operator), "r"), mustGet(t, mustResolve(t, ceiling), "r")
		top.Sandbox.Network.Deny = base.Sandbox.Network.Deny
		if extra := beyond(reach(t, mustGet(t, set, "r")), slices.Concat(reach(t, base), reach(t, top))); len(extra) > 0 {
			t.Fatalf("%s%sgot %q", operator, strings.Join(layers, ""), extra)
		}
	}
	if min(accepted, refused) < 50 {
		t.Errorf("%d accepted and %d refused", accepted, refused)
	}
}

// FuzzApply lays any text over a role with no ceiling, where a file can only narrow.
func FuzzApply(f *testing.F) {
	operator := mustResolve(f, "roles: {r: {credentials: A, sandbox: {network: {allow: a.example, deny: b.example}}}, open: {sandbox: {mode: none}}}")
	d := newDice()
	for range 20 {
		f.Add(d.role())
	}
	f.Add(fixer)
	f.Add("roles: {a: &a {prompt: x}, r: {<<: *a}, open: *a}")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := operator.Apply(roles.File{Name: "f", Data: []byte(text)})
		if err != nil {
			if problems, _ := errors.AsType[roles.Problems](err); len(problems) == 0 || problems[0].Line < 1 {
				t.Fatalf("%v names no line", err)
			}
			return
		}
		if diff := cmp.Diff(mustGet(t, operator, "open"), mustGet(t, set, "open")); diff != "" {
			t.Fatal(diff)
		}
		for _, r := range set.All() {
			limit := []string{"run 10m", "read .env"}
			if base, ok := operator.Get(r.Name); ok {
				limit = reach(t, base)
			}
			paths := slices.Concat(r.Sandbox.Filesystem.Read, r.Sandbox.Filesystem.Write)
			if len(beyond(reach(t, r), limit)) > 0 || r.Name != "open" && r.Sandbox.Mode != sandbox.Claude ||
				slices.ContainsFunc(paths, func(p string) bool { return !filepath.IsLocal(p) }) {
				t.Fatalf("got %+v", r)
			}
		}
	})
}
