package policy_test

import (
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

func TestWhatAnEntryMatches(t *testing.T) {
	for _, c := range []struct{ entry, allows, onlyDenies, neither string }{
		{"Example.COM.", "example.com EXAMPLE.com.:1", "", "a.example.com example.com.a xexample.com"},
		{"*.example.com", "a.example.com a.b.example.com:8", "", "example.com aexample.com"},
		{"*", "a.test 203.0.113.1 [2001:db8::1]:1", "", ""},
		{"*:443", "a.test", "", "a.test:80"},
		{"a.test:8080", "a.test:8080", "", "a.test"},
		{"203.0.113.1", "203.0.113.1. [::ffff:203.0.113.1]", "", "203.0.113.10"},
		{"[2001:DB8:0::1]", "[2001:db8::1]:1", "", "[2001:db8::2]"},
		{"[::1]:443", "[::1]", "", "[::1]:80"},
		{"::1:443", "[::1]:443", "[::1:443]:80", "[::1]:80"},
		{"2001:db8::1", "", "[2001:db8::1]:80", "[2001:db8::]:1"},
		{"@gradle", "services.gradle.org plugins.gradle.org", "", "gradle.org"},
		{"@npm", "registry.npmjs.org repo.yarnpkg.com", "", "npmjs.org"},
		{"@pypi", "pypi.org files.pythonhosted.org", "", ""},
		{"@cargo", "index.crates.io static.crates.io", "", ""},
	} {
		allow, allowErr := policy.ParseAllow([]string{c.entry})
		deny, denyErr := policy.ParseDeny([]string{c.entry})
		if allowErr != nil || denyErr != nil {
			t.Fatal(allowErr, denyErr)
		}
		for i, hosts := range []string{c.allows, c.onlyDenies, c.neither} {
			for host := range strings.FieldsSeq(hosts) {
				_, allowed := allow.Match(endpoint(host))
				_, denied := deny.Match(endpoint(host))
				if allowed != (i == 0) || denied != (i < 2) {
					t.Errorf("%s for %s: allows %v, denies %v", c.entry, host, allowed, denied)
				}
			}
		}
		if warning, _ := policy.CheckEntry(c.entry); strings.Contains(warning, "ambiguous") != (c.onlyDenies != "") {
			t.Errorf("%s: the warning is %q", c.entry, warning)
		}
	}
}

func TestEntriesThatAreRefused(t *testing.T) {
	for entry, want := range map[string]string{
		"": "1 to 63", "a..test": "1 to 63", "*.": "1 to 63", "a.*.test": "wildcard", "*a.test": "wildcard", "[*]": "brackets", "[fe80::1%eth0]": "zone",
		"https://a.test": "no scheme", "me@a.test": "no scheme", "10.0.0.0/8": "range", "a.test:0": "1 to 65535", "a.test:080": "leading zeros",
		"a.test:": "1 to 65535", "a.test:65536": "1 to 65535", "0x7f.1": "four decimal", "127.1": "four decimal", "010.0.0.1": "four decimal", "*.1": "four decimal",
		"bücher.test": "xn--", "a b": "cannot contain", "a:b:c": "brackets", "@nope": "@cargo", strings.Repeat("a.", 200): "at most 253",
	} {
		if _, err := policy.CheckEntry(entry); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", entry, err, want)
		}
	}
}

func TestOfOverlappingEntriesTheNarrowestIsNamed(t *testing.T) {
	p, _ := build(t, policy.Rules{Allow: []string{"*", "a.b.test", "*.b.test", "c.b.test"}, Deny: []string{"*.b.test:22"}})
	expect(t, p, step{connect("a.b.test"), "+network.allow: a.b.test"}, step{connect("x.b.test"), "+network.allow: *.b.test"},
		step{connect("c.b.test:22"), "-network.deny: *.b.test:22"})
}

// says is what an entry in canonical spelling says, worked out label by label.
func says(entry string, e policy.Endpoint) bool {
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host = strings.Trim(entry, "[]")
	} else if port != strconv.Itoa(int(e.Port)) {
		return false
	}
	want, got := strings.Split(host, "."), strings.Split(e.Host, ".")
	if want[0] == "*" {
		return len(got) >= len(want) && slices.Equal(want[1:], got[len(got)-len(want)+1:])
	}
	return slices.Equal(want, got)
}

func TestListProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	name := func() string { return pick("", "a.", "b.", "aa.") + pick("", "a.", "ba.") + pick("a", "b") }
	list := func() (entries []string) {
		for range random.IntN(4) {
			entries = append(entries, pick(name(), name(), "*."+name(), "*."+name(), "*")+pick("", "", ":80", ":443"))
		}
		return entries
	}
	covered := 0
	for range 3000 {
		wide, narrow, denied := list(), list(), list()
		a, _ := build(t, policy.Rules{Allow: wide, Deny: denied})
		b, _ := build(t, policy.Rules{Allow: narrow, Deny: denied})
		wideHosts, _ := policy.ParseAllow(wide)
		narrowHosts, _ := policy.ParseAllow(narrow)
		for range 10 {
			req := connect(name() + pick(":80", ":443", ":8"))
			saysSo := func(entry string) bool { return says(entry, req.Endpoint) }
			if got := a.Admits(req); got != (slices.ContainsFunc(wide, saysSo) && !slices.ContainsFunc(denied, saysSo)) {
				t.Fatalf("allow %q, deny %q: %v admitted is %v", wide, denied, req.Endpoint, got)
			}
			if wideHosts.Covers(narrowHosts) && b.Admits(req) {
				if covered++; !a.Admits(req) {
					t.Fatalf("%q covers %q, which alone admits %v", wide, narrow, req.Endpoint)
				}
			}
		}
	}
	if covered < 100 {
		t.Errorf("only %d cases tested Covers", covered)
	}
}

func FuzzHosts(f *testing.F) {
	for _, entry := range []string{"*.A.test.:443", "::1:443", "[::ffff:1.2.3.4]", "@go", "*"} {
		f.Add(entry, "b.a.test")
		f.Add(entry, "[::1]:443")
	}
	f.Fuzz(func(t *testing.T, entry, authority string) {
		e, endpointErr := policy.ParseEndpoint(authority, 443)
		if again, err := policy.ParseEndpoint(e.String(), 0); endpointErr == nil && (err != nil || again != e) {
			t.Fatalf("%q is %v, which reads as %v: %v", authority, e, again, err)
		}
		allow, err := policy.ParseAllow([]string{entry})
		if _, checkErr := policy.CheckEntry(entry); (err == nil) != (checkErr == nil) {
			t.Fatalf("%q: %v, but the check says %v", entry, err, checkErr)
		}
		if err != nil {
			return
		}
		deny, _ := policy.ParseDeny([]string{entry})
		canonical, err := policy.ParseAllow(allow.Patterns())
		if err != nil || !deny.Covers(allow) || !canonical.Covers(allow) || !allow.Covers(canonical) {
			t.Fatalf("%q allows %q and denies %q: %v", entry, allow.Patterns(), deny.Patterns(), err)
		}
		if _, matched := allow.Match(e); endpointErr == nil && matched != slices.ContainsFunc(allow.Patterns(), func(p string) bool { return says(p, e) }) {
			t.Errorf("%q matching %v is %v", entry, e, matched)
		}
	})
}
