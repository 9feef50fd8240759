package configcheck

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

func TestEffectOfTheOrganisationsFileOnARepository(t *testing.T) {
	operator, err := roles.Load(roles.File{Name: "paddock.yml", Data: []byte(
		"ceiling: {modes: [claude, box], hosts: [a.example]}\nrepositories: {acme/app: {modes: [claude]}}")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	const (
		docs    = "roles: {docs: {}}"
		reaches = "roles: {docs: {sandbox: {network: {allow: [a.example]}}}}"
	)
	for name, test := range map[string]struct {
		before, after, own string
		kind               report.EffectKind
		detail             string
	}{
		"a role that it hands off to goes": {docs, "", "roles: {triager: {next: {done: docs}}}", report.Breaks, "own.yml:1: roles.triager.next.done"},
		"a role that it ignores goes":      {docs, "", "", 0, ""},
		"above its ceiling":                {docs, "roles: {docs: {timeout: 9h}}", "", report.Breaks, "ceiling.timeout"},
		"into a forbidden mode":            {docs, "roles: {docs: {sandbox: {mode: box}}}", "", report.Breaks, "only mode claude"},
		"a new role in a forbidden mode":   {"", "roles: {docs: {sandbox: {mode: box}}}", "", 0, ""},
		"broken already":                   {docs, "", "roles: [", 0, ""},
		"wider":                            {docs, reaches, "", report.Widens, "docs: sandbox.network.allow = a.example"},
		"wider, but it says otherwise":     {docs, reaches, "roles: {docs: {sandbox: {network: {allow: []}}}}", 0, ""},
		"wider there alone":                {"roles: {docs: {disabled: true}}", "", reaches, report.Widens, "the new role docs"},
		"mended":                           {"roles: [", "", reaches, report.Widens, "a.example"},
	} {
		file := func(name, text string) version {
			if text == "" {
				return version{}
			}
			return version{File: roles.File{Name: name, Data: []byte(text)}}
		}
		got := effectOn(operator.For("acme/app", nil), edit{file("org.yml", test.before), file("org.yml", test.after)}, file("own.yml", test.own))
		if got.Kind != test.kind || !strings.Contains(got.Detail, test.detail) {
			t.Errorf("%s: got %+v, want kind %d with %q", name, got, test.kind, test.detail)
		}
	}
}
