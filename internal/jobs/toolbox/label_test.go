package toolbox

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/roles"
)

func TestWhichLabelsAWorkflowNames(t *testing.T) {
	const workflow, action = ".github/workflows/ci.yml", ".github/actions/ship/index.js"
	when := func(condition string) string { return "on: issues\njobs:\n  a:\n    if: " + condition + "\n" }
	const foreign = "\njobs: {a: {uses: acme/shared/.github/workflows/a.yml@v1}}"
	for _, c := range []struct{ file, text, named, unnamed, unreadable string }{
		{file: workflow, text: when("github.event.label.name == 'Deploy'"), named: "dEPLOY", unnamed: "deployment"},
		{file: workflow, text: when("runner.debug && 'c++'"), named: "C++", unnamed: "bug"},
		{file: workflow, text: when(`"x == 'auto\x6derge'"`), named: "automerge", unnamed: "merge"},
		{file: workflow, text: when("x == 'ready to\n      ship'"), named: "ready to ship", unnamed: "ready to go"},
		{file: workflow, text: when("x == 'won''t fix'"), named: "won't fix", unnamed: "wontfix"},
		{file: workflow, text: when("x == '🚀'"), named: "🚀", unnamed: "🐛"},
		{file: workflow, text: when("startsWith(github.event.label.name, 'env:')"), named: "env:prod", unnamed: "prod"},
		{file: workflow, text: when("contains(join(github.event.issue.labels.*.name, ' '), 'ship')"), named: "shipit", unnamed: "bug"},
		{file: workflow, text: when("contains(github.event.issue.labels.*.name, 'ship')"), named: "ship", unnamed: "shipit"},
		{file: action, text: `if (label === "release") ship({`, named: "release", unnamed: "bug"},
		{file: workflow, text: "on: issues\njobs: {a: {uses: ./.github/workflows/b.yml}}", unnamed: "bug"},
		{file: workflow, text: "on: {push: {branches: [issues]}}" + foreign, unnamed: "bug"},
		{file: workflow, text: "", unnamed: "bug"},
		{file: workflow, text: "on: [push, issues]" + foreign, unreadable: "another repository"},
		{file: workflow, text: "on: {issues: {types: [labeled]}}" + foreign, unreadable: "another repository"},
		{file: workflow, text: "on: {workflow_call: }" + foreign, unreadable: "another repository"},
		{file: workflow, text: "on: [", unreadable: "not valid YAML"},
	} {
		texts, err := readWorkflows(map[string][]byte{c.file: []byte(c.text)})
		switch {
		case err != nil || c.unreadable != "":
			if err == nil || c.unreadable == "" || !strings.Contains(err.Error(), c.unreadable) {
				t.Errorf("%q: got %v, want %q", c.text, err, c.unreadable)
			}
		case c.named != "" && texts.naming(c.named) != c.file:
			t.Errorf("%q does not name %q", c.text, c.named)
		case texts.naming(c.unnamed) != "":
			t.Errorf("%q names %q", c.text, c.unnamed)
		}
	}
}

func TestWhichLabelsTheToolChanges(t *testing.T) {
	const issue, pull = 1, 3
	for name, c := range map[string]struct {
		number              int
		label               string
		unreadable, allowed bool
	}{
		"a plain one on an issue":                       {number: issue, label: "bug", allowed: true},
		"a workflow's on an issue":                      {number: issue, label: "Deploy"},
		"a listed workflow's on an issue":               {number: issue, label: "preview", allowed: true},
		"a plain one, when workflows cannot be read":    {number: issue, label: "bug", unreadable: true},
		"a listed one, when workflows cannot be read":   {number: issue, label: "preview", unreadable: true, allowed: true},
		"one that no workflow names, on a pull request": {number: pull, label: "do-not-merge"},
		"a listed one on a pull request":                {number: pull, label: "PREVIEW", allowed: true},
	} {
		for _, change := range [][2][]string{{{"docs", c.label}, nil}, {nil, {"docs", c.label}}} {
			b := newBench()
			b.Session.Subject.Pull, b.Session.Run.Checkout.Pull, b.Session.Role.Labels = false, pull, []string{"docs", "Preview"}
			b.Roles = func(context.Context) (*roles.Set, error) { return &roles.Set{}, nil }
			b.Workflows = func(context.Context) (map[string][]byte, error) {
				if c.unreadable {
					return nil, errors.New("the fetch failed")
				}
				return map[string][]byte{".github/workflows/a.yml": []byte("env: {LABELS: deploy preview}")}, nil
			}
			_, err := b.Label(t.Context(), c.number, change[0], change[1])
			if (err == nil) != c.allowed || (len(b.sent) == 1) != c.allowed || err != nil && err.Error() != ruleLabel {
				t.Errorf("%s, adding %v and removing %v: got %v and %d writes", name, change[0], change[1], err, len(b.sent))
			}
		}
	}
}
