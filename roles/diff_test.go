package roles_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/roles"
)

func TestRelations(t *testing.T) {
	const same, narrower, wider = roles.Same, roles.Narrower, roles.Wider
	box := func(keys string) string { return "sandbox: {" + keys + "}" }
	for _, test := range []struct {
		a, b          string
		forward, back roles.Relation
	}{
		{"prompt: a", "prompt: b, agent: {model: opus}, sandbox: {reason: c}", same, same},
		{"triggers: {label: a}", "triggers: {label: A}", same, same},
		{"triggers: {label: a}", "triggers: [{label: a}, {event: issues.opened}]", wider, narrower},
		{"triggers: {label: a}", "triggers: {comment: a}", wider, wider},
		{"", "disabled: true", narrower, wider},
		{"", "agent: {max_turns: 5}", narrower, wider},
		{"", "agent: {command: x}", wider, wider},
		{`agent: {command: [a, "b c"]}`, "agent: {command: [a, b, c]}", wider, wider},
		{"", `env: {A: ""}`, wider, wider},
		{"", "shell: zsh", wider, wider},
		{"", "timeout: 1h", wider, narrower},
		{"", "credentials: KEY", wider, narrower},
		{"", "approve: true", wider, narrower},
		{"labels: docs", "labels: [Docs, automerge]", wider, narrower},
		{"", "exempt_paths: .vscode", wider, narrower},
		{"", "permissions: {contents: write}", wider, narrower},
		{"permissions: {issues: read}", "permissions: {issues: none}", narrower, wider},
		{"", box("mode: none"), wider, narrower},
		{"", box("mode: container, image: a"), wider, wider},
		{box("mode: container, image: a"), box("mode: container, image: b"), wider, wider},
		{box("mode: container, image: a"), box("mode: container, build: ."), wider, wider},
		{box("network: {allow: [a.example, b.example]}"), box("network: {allow: [B.example., a.example]}"), same, same},
		{box("network: {allow: a.example}"), box(`network: {allow: "*.example"}`), wider, narrower},
		{box("network: {allow: a.example}"), box("network: {allow: b.example}"), wider, wider},
		{box("network: {deny: a.example}"), box(`network: {deny: "*.example"}`), narrower, wider},
		{"", box("network: {inspect: true}"), narrower, wider},
		{"", box("filesystem: {unrestricted: true}"), wider, narrower},
		{"", box("filesystem: {deny: .env}"), narrower, wider},
		{box("filesystem: {write: out}"), box("filesystem: {write: ./out/}"), same, same},
		{box("filesystem: {read: ~/}"), box("filesystem: {read: ~/.ssh}"), wider, wider},
		{"", box("limits: {memory: 64MiB}"), narrower, wider},
		{"", box("limits: {disk: 1GiB}"), narrower, wider},
		{"", box("limits: {memory: 1TiB}"), wider, wider},
		{"timeout: 1h", "timeout: 1m, credentials: KEY", wider, wider},
	} {
		a, b := mustResolve(t, one(test.a)), mustResolve(t, one(test.b))
		_, forward := roles.Diff(a, b)
		_, back := roles.Diff(b, a)
		if forward != test.forward || back != test.back {
			t.Errorf("{%s} to {%s} is %s and back is %s, want %s and %s", test.a, test.b, forward, back, test.forward, test.back)
		}
	}
}

func TestDiffShowsEachKeyBeforeAndAfter(t *testing.T) {
	const operator = "ceiling: {hosts: a.example}\nroles: {kept: {}, r: {}}"
	got, relation := roles.Diff(
		mustResolve(t, operator, "roles: {old: {}}"),
		mustResolve(t, operator, "roles:\n  r:\n    timeout: 90s\n    sandbox: {network: {allow: a.example}}"),
	)
	want := []roles.RoleDiff{
		{Role: "old", Removed: true, Relation: roles.Narrower, Changes: []roles.Change{
			{Key: "agent.kind", Before: "claude-code", Relation: roles.Narrower},
			{Key: "timeout", Before: "30m", Relation: roles.Narrower},
			{Key: "publish", Before: "unless-ci-has-secrets", Relation: roles.Narrower},
			{Key: "sandbox.mode", Before: "claude", Relation: roles.Narrower},
			{Key: "permissions.contents", Before: "read", Relation: roles.Narrower},
		}},
		{Role: "r", Relation: roles.Wider, Changes: []roles.Change{
			{Key: "timeout", Before: "30m", After: "1m30s", Relation: roles.Narrower, Origin: roles.Origin{File: "layer1.yml", Line: 3}},
			{Key: "sandbox.network.allow", After: "a.example", Relation: roles.Wider, Origin: roles.Origin{File: "layer1.yml", Line: 4}},
		}},
	}
	if diff := cmp.Diff(want, got); diff != "" || relation != roles.Wider {
		t.Errorf("%s:\n%s", relation, diff)
	}
}

// Deleting a file that narrowed a role gives back what the operator's role has.
func TestRemovingALayerCanWiden(t *testing.T) {
	operator := one("permissions: {contents: write}")
	if _, relation := roles.Diff(mustResolve(t, operator, one("permissions: {contents: read}")), mustResolve(t, operator)); relation != roles.Wider {
		t.Errorf("got %s", relation)
	}
}
