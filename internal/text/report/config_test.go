package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/roles"
)

const rolesPath = ".github/paddock.yml"

const operatorFile = `
ceiling:
  modes: [claude]
  hosts: ["@go", "*.example.com"]
  permissions: {contents: write}
roles:
  fixer:
    triggers: [{label: fix}]
    prompt: Fix the issue.
    permissions: {contents: write}
    sandbox: {network: {allow: ["@go"]}}
  auditor:
    triggers: [{label: review}]
    prompt: Review the change.
`

func change(t *testing.T, file string) Config {
	t.Helper()
	before := load(t, operatorFile)
	after, err := before.Apply(roles.File{Name: rolesPath, Data: []byte(file)})
	if problems, ok := errors.AsType[roles.Problems](err); ok {
		return Config{Path: rolesPath, Problems: problems}
	}
	diffs, _ := roles.Diff(before, after)
	return Config{Path: rolesPath, Diffs: diffs, Warnings: after.Warnings()}
}

func TestConfigGolden(t *testing.T) {
	wider := change(t, `
roles:
  fixer:
    prompt: Fix the issue, with a test.
    timeout: 10m
    sandbox: {network: {allow: ["@go", cdn.example.com]}}
  auditor: {disabled: true}
  docs:
    triggers: [{comment: /docs}]
    prompt: Update the manual.
`)
	approved := change(t, "roles: {auditor: {permissions: {contents: write}}}")
	approved.ApprovedBy, approved.BaseBroken = "admin", true
	invalid := change(t, "roles:\n  fixer:\n    timout: 5m\n    sandbox:\n      mode: claude\n  auditor:\n    sandbox: {network: {allow: [example.org]}}\n")

	shared := change(t, "roles:\n  fixer:\n    prompt: |\n      Fix the issue.\n      Add a test.\n")
	shared.Others = Others{Compared: 40, Effects: []Effect{
		{Widens, "acme/app", "fixer: timeout = 1h"}, {Widens, "acme/web", "fixer: timeout = 1h"}, {Kind: Widens}, {Unread, "acme/down", "GitHub answered 502"},
	}}
	breaking := Config{Others: Others{Compared: 40, Effects: []Effect{{Breaks, "acme/pay", rolesPath + ":2: roles.fixer.next.done is not a role"}}}}

	var all strings.Builder
	for _, c := range []Config{
		wider, approved, invalid, shared, breaking,
		change(t, "roles: {fixer: {permissions: {contents: read}}}"),
		change(t, "roles: {fixer: {prompt: Fix it well.}}"),
		change(t, "# nothing yet"),
	} {
		out, _ := ConfigCheck(c)
		all.WriteString(section(out.Title, out.Summary))
	}
	all.WriteString(section("Comment on an issue", BrokenRolesNotice("notice", invalid.Problems)))
	golden(t, "config.md", all.String())
}

func TestAnnotations(t *testing.T) {
	c := Config{
		Path: rolesPath,
		Problems: roles.Problems{
			{File: "acme/.github/" + rolesPath, Line: 2, Cause: "in another repository"},
			{File: rolesPath, Cause: "is not \x1bYAML", Suggestion: "fix it"},
		},
		Warnings: slices.Repeat(roles.Problems{{File: rolesPath, Line: 9, Cause: "odd"}}, 80),
	}
	_, got := ConfigCheck(c)
	want := append([]Annotation{{rolesPath, 1, "failure", "is not \\x1bYAML\nFix it"}},
		slices.Repeat([]Annotation{{rolesPath, 9, "warning", "odd"}}, 49)...)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPaddingDoesNotHideAWidening(t *testing.T) {
	long := strings.Repeat("é.example.com, ", 1000)
	var c Config
	for i := range 300 {
		c.Diffs = append(c.Diffs, roles.RoleDiff{
			Role: fmt.Sprint("a", i), Relation: roles.Same,
			Changes: []roles.Change{{Key: "prompt", After: long, Relation: roles.Same}},
		})
	}
	changes := slices.Repeat([]roles.Change{{Key: "env.X", After: "1", Relation: roles.Same}}, 300)
	changes = append(changes, roles.Change{Key: "sandbox.network.allow", Before: long, After: long + "new.example.org", Relation: roles.Wider})
	c.Diffs = append(c.Diffs, roles.RoleDiff{Role: "z", Relation: roles.Wider, Changes: changes})

	out, _ := ConfigCheck(c)
	wantAll(t, out.Summary, "widens `z`", "new.example.org` | ⚠️ **wider** |", "more changed roles")
}

func TestAChangedPromptIsShownAsADiff(t *testing.T) {
	steps := func(from, to int) string {
		var text strings.Builder
		for i := from; i < to; i++ {
			fmt.Fprintf(&text, "Do step %d.\n", i)
		}
		return text.String()
	}
	paragraph, unbroken := strings.ReplaceAll(steps(0, 90), "\n", " "), strings.Repeat("x", 5000)
	for _, test := range []struct{ before, after, want string }{
		{steps(0, 90), steps(0, 40) + "Run the linter.\n" + steps(41, 90), " Do step 39.\n-Do step 40.\n+Run the linter.\n"},
		{paragraph + "Stop.", paragraph + "Go on.", "\n-Stop.\n+Go on.\n"},
		{unbroken, unbroken + "END", "xEND\n"},
		{"a\n", "a\n```\n\x1b[0m\u202e\n", "+```\n+\\x1b[0m\\u202e\n````"},
		{"a\nb", "a\nb\n", "differs only in where its lines end"},
		{"", steps(0, 50_000), "more lines"},
	} {
		out, _ := ConfigCheck(Config{Diffs: []roles.RoleDiff{{Role: "r", Relation: roles.Same, Changes: []roles.Change{
			{Key: "prompt", Before: test.before, After: test.after, Relation: roles.Same},
		}}}})
		if !strings.Contains(out.Summary, test.want) || strings.Contains(out.Summary, `\n`) || len(out.Summary) > maxBody {
			t.Errorf("want %q in:\n%.3000s", test.want, out.Summary)
		}
	}
}
