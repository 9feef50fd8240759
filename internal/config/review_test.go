package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestReviewSaysWhatACeilingDoesNotBind(t *testing.T) {
	for _, test := range []struct{ file, warning, note string }{
		{"repositories: {acme/pay: {ceiling: {modes: [box]}}}", "ceiling.modes does not bind the operator's own roles, and these go beyond it: developer, reviewer, triager", ""},
		{"repositories: {acme/pay: {ceiling: {modes: [box]}, stock: {sandbox: {mode: box}}}}", "", ""},
		{"repositories: {acme/pay: {ceiling: {hosts: []}, roles: [developer, triager]}}", "beyond it: developer;", ""},
		{"repositories: {acme/pay: {modes: [box], roles: [triager]}}", "do not run there: triager (claude);", ""},
		{"ceiling: {modes: [box]}", "write modes directly under a rule", ""},
		{"ceiling: {modes: [claude], timeout: 1h, permissions: {contents: write}}", "", ""},
		{"ceiling: {modes: []}", "", ""},
		{"ceiling: {permissions: {contents: read}}", "", "beyond it: developer;"},
		{"roles: {r: {}}\nrepositories: {acme/pay: {overrides: {r: {triggers: {label: r}}}}}", "", ""},
	} {
		warnings, notes := mustParse(t, test.file).Review()
		for want, got := range map[*string]string{&test.warning: fmt.Sprint(warnings), &test.note: fmt.Sprint(notes)} {
			if (got == "[]") != (*want == "") || !strings.Contains(got, *want) {
				t.Errorf("%s: got %s, want %q", test.file, got, *want)
			}
		}
	}
}

func TestOverridesMayNameOnlyWhatTheFileDefines(t *testing.T) {
	for keys, want := range map[string]string{"credentials: [ABSENT]": "not defined (ABSENT)", "sandbox: {mode: container, build: .agent}": "builds are off"} {
		r := newReader("paddock.yml", "/paddock.yml", anyVariable)
		r.read([]byte("repositories: {acme/pay: {overrides: {developer: {" + keys + "}}}}"))
		if got := r.problems.Error(); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
	}
}

func TestRulesAreTheSameWhicheverLinesGaveThem(t *testing.T) {
	c := mustParse(t, `repositories:
  acme/a: {modes: [box, claude], stock: {timeout: 1h}}
  acme/b: {modes: [claude, box], stock: {timeout: 60m}}
  acme/other-modes: {modes: [claude], stock: {timeout: 1h}}
  acme/other-keys: {modes: [box, claude], stock: {timeout: 2h}}
  acme/any-mode: {stock: {timeout: 1h}}
`)
	for name, want := range map[string]bool{"acme/b": true, "acme/other-modes": false, "acme/other-keys": false, "acme/any-mode": false} {
		if got := c.SameRules("acme/a", name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
