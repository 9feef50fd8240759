package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

func TestCheckNamesTheLineAndTheCause(t *testing.T) {
	const (
		good = "permit(principal, action, resource);\n"
		net  = "forbid(principal, action == Action::\"net:connect\", resource)\n"
	)
	for _, c := range []struct {
		text  string
		line  int
		cause string
	}{
		{good + "forbid(principal, action resource);", 2, "not valid Cedar"},
		{good + "forbid(principal, action, resource)\n", 2, "not valid Cedar"},
		{good + "\n\"open", 3, "not valid Cedar"},
		{good + "forbid(principal,\n action == Action::\"fs:remove\", resource);", 3, `unknown action Action::"fs:remove"`},
		{"forbid(principal, action in [Action::\"fs:read\", Action::\"fs:*\"], resource);", 1, "unknown action"},
		{"forbid(principal, action, resource)\nwhen { action == Action::\"git:push\" };", 2, "unknown action"},
		{good + net + "when {\n context.input.path == \"/\" };", 4, `"path", which net:connect does not have`},
		{"forbid(principal, action, resource) when { context.input.host == \"a\" };", 1, "which shell:exec does not have"},
		{net + "when { context.host == \"a\" };", 2, `reads "host"`},
		{net + "when { context.input.port == \"443\" };", 1, "cannot be evaluated"},
		{net + "when { context.permitted[\"fs:remove\"] > 1 };", 2, `reads "fs:remove"`},
		{"forbid(principal == User::\"x\", action, resource);", 1, "cannot be evaluated"},
		{"forbid(principal == Session::\"x\", action, resource);", 1, "principal or resource"},
		{net + "when { context.marks.contains(\"evn\") };", 2, `mark "evn"`},
		{net + "when { context.input.host == \"*.Example.com\" };", 2, "no host equals"},
		{"@id(\"a\")" + good + "@id(\"a\")" + good, 2, "two rules"},
		{"@id(\"network.allow: *\")" + good, 1, "reads like"},
		{"@id(\"a\\nb\")" + good, 1, "one line"},
		{net + "when {" + strings.Repeat("(", 40), 2, "nests"},
		{net + "when { context has a" + strings.Repeat(".a", 40) + "};", 2, "nests"},
		{net + "when {" + strings.Repeat("1+", 600) + "1 > 0};", 2, "tokens"},
		{strings.Repeat(good, 201), 1, "more than 200"},
		{strings.Repeat(" ", 40<<10), 1, "KiB"},
	} {
		got := policy.Check(c.text)
		if len(got) != 1 || got[0].Line != c.line || !strings.Contains(got[0].Cause, c.cause) || got[0].Suggestion == "" {
			t.Errorf("%.150s\ngot %+v, want %q on line %d", c.text, got, c.cause, c.line)
		}
	}
	for _, text := range []string{
		"", "// nothing", quietAfter, fewDeletes, net + `when { context.input.host == "::1" };`,
		`forbid(principal, action, resource) when { context.input has path && context.input.path like "*.pem" };`,
		`forbid(principal, action, resource) when { action == Action::"fs:read" && context.input.path like "*.pem" };`,
	} {
		if got := policy.Check(text); got != nil {
			t.Errorf("%s: %+v", text, got)
		}
	}
}

func TestNewRefusesRulesThatDoNotCheck(t *testing.T) {
	_, err := policy.New(policy.Rules{Sources: []policy.Source{{File: "a.yml", Line: 7, Text: "\nforbid"}}}, policy.NewLog(nil))
	if err == nil || !strings.HasPrefix(err.Error(), "a.yml:8: ") {
		t.Errorf("got %v, want an error at a.yml:8", err)
	}
}

func TestClausesIgnoreLayoutAndTieMarksTogether(t *testing.T) {
	a, b := policy.ClausesOf(fewDeletes), policy.ClausesOf("// why\n"+strings.NewReplacer(" when", "\nwhen", "few-", "x").Replace(fewDeletes))
	if len(a.Forbids) != 1 || a.Permits != nil || !slices.Equal(a.Forbids, b.Forbids) {
		t.Errorf("%v and %v should be the same one forbid", a, b)
	}
	if slices.Equal(policy.ClausesOf(quietAfter).Forbids, policy.ClausesOf(strings.Replace(quietAfter, "*.env", "none", 1)).Forbids) {
		t.Error("changing what sets a mark left the forbid that reads it the same")
	}
}

// FuzzCheck holds that whatever passes the check can be loaded and asked, and lacks no fact.
func FuzzCheck(f *testing.F) {
	f.Add(quietAfter)
	f.Add(fewDeletes)
	f.Add(`forbid(principal, action, resource) unless { context has permitted && context.permitted has "fs:read" || {a: context}.a.marks.isEmpty() };`)
	f.Fuzz(func(t *testing.T, text string) {
		if policy.Check(text) != nil {
			return
		}
		p, _ := build(t, policy.Rules{}, text)
		p.Inspects(endpoint("a.test"))
		for _, req := range []policy.Request{
			connect("a.test"), request("GET", "a.test", "/"), file(policy.FSRead, ".env"), file(policy.FSWrite, "a"), file(policy.FSDelete, "a"),
			move("a", "b"), command(policy.ShellExec, "ls"), command(policy.ShellSpawn, "ls"), call("a", "b"),
		} {
			if d := p.Decide(req); d.Rule == "" || strings.Contains(d.Reason, "does not have the attribute") {
				t.Errorf("%s: %+v", req.Action, d)
			}
		}
	})
}
