package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/roles"
)

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

func load(t *testing.T, operator string) *roles.Set {
	t.Helper()
	set, err := roles.Load(roles.File{Name: "paddock.yml", Data: []byte(operator)}, func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func apply(t *testing.T, set *roles.Set, file string) *roles.Set {
	t.Helper()
	set, err := set.Apply(roles.File{Name: rolesPath, Data: []byte(file)})
	if err != nil {
		t.Fatalf("%v\n%s", err, file)
	}
	return set
}

func TestAdviceWorks(t *testing.T) {
	for _, name := range []string{"fixer", "no", "null", "2030", "1e3"} {
		operator := load(t, fmt.Sprintf(`
ceiling: {hosts: ["*.example.com", "[2001:db8::1]:8443", "192.0.2.1"]}
roles:
  %q:
    triggers: [{label: fix}]
    prompt: Fix it.
    sandbox: {network: {allow: ["@go", "*.example.org", internal.example.net]}}
`, name))
		before, _ := operator.Get(name)
		hosts := Hosts{
			Allow:     before.Sandbox.Network.Allow,
			Granted:   []string{"once.example.com"},
			Grantable: []string{"192.0.2.1", "[2001:db8::1]:8443", "cdn.example.com:8443"},
			Forbidden: []string{"forbidden.example"},
		}
		text := Check(Session{Role: name, Outcome: roles.Done, Hosts: hosts}).Text

		after, _ := apply(t, operator, yamlBlock.FindStringSubmatch(text)[1]).Get(name)
		if diff := cmp.Diff(slices.Concat(hosts.Allow, hosts.Granted, hosts.Grantable), after.Sandbox.Network.Allow); diff != "" {
			t.Errorf("role %s: %s", name, diff)
		}
		wantAll(t, text, "ceiling forbids `forbidden.example`")
	}
}

func TestAdviceIsNeverHalfAList(t *testing.T) {
	s := Session{Role: "fixer", Outcome: roles.Done, Hosts: Hosts{Grantable: []string{"new.example.com"}}}
	for i := range 5000 {
		s.Hosts.Allow = append(s.Hosts.Allow, fmt.Sprintf("h%d.example.com", i))
	}
	text := Check(s).Text
	wantAll(t, text, "add `new.example.com` to the role's")
	if yamlBlock.MatchString(text) {
		t.Error("the YAML would drop entries")
	}
}

func TestButtonGrantsExactlyWhatIsListed(t *testing.T) {
	s := filled(strings.Repeat("\x01", 2000), 20) // leaves room for little else
	s.Hosts.Grantable = []string{"*", "*.example.com", "@npm", "a`b", strings.Repeat("a", 300)}
	for i := range 50 {
		s.Hosts.Grantable = append(s.Hosts.Grantable, fmt.Sprintf("%s%d.example.com", strings.Repeat("label.", 38), i))
	}
	offered := Offered(s.Hosts.Grantable)
	if diff := cmp.Diff(s.Hosts.Grantable[5:5+maxOffered], offered); diff != "" {
		t.Fatal(diff)
	}
	wantAll(t, Check(s).Text, "exactly `"+strings.Join(offered, "`, `")+"` for one run.", "leaves out 45 other refused hosts")

	s.Hosts.Grantable = nil
	if strings.Contains(Check(s).Text, AllowButton) {
		t.Error("the button is offered with nothing to grant")
	}
}

func TestAdviceCountsTheHostsThatItCannotName(t *testing.T) {
	log := policy.NewLog(nil)
	rules, err := policy.New(policy.Rules{}, log)
	if err != nil {
		t.Fatal(err)
	}
	for i := range 2 * 620 {
		rules.Decide(policy.Request{Action: policy.NetConnect, Endpoint: policy.Endpoint{Host: fmt.Sprintf("h%d.example", i%620), Port: 443}})
	}
	twoTurns := log.Summary().Plus(log.Summary())
	wantAll(t, Advice(Session{Role: "fixer", Outcome: roles.Done, Decisions: twoTurns, Hosts: Hosts{Forbidden: twoTurns.Grantable}}),
		"At least 620 hosts were refused. This advice covers 50 of them")
}
