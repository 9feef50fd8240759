package roles_test

import (
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
	"github.com/paddock-app/paddock/roles"
)

// samples are tried on every key. Those that a key takes must all read differently.
func samples() []string {
	long := strings.Repeat("x", 3000)
	return []string{
		"true", "false", "7", "8", "9m", "2GiB", "one", "two", "[one, two]", "[one, three]", long + "a", long + "b", "/bin/one", "a.example", "'@go'", "acme/lib",
		"read", "write", "codex", "box", "claude-code", "automatic", "on-approval", "ci-failed", "comment", "[comment, label]", "web_search",
		"'https://a.example/acme/skills@v1'", "'https://a.example/acme/skills@v2'", "[{mention: true}]", "[{label: one}]", "[{label: two}]",
		`'forbid (principal, action, resource);'`, `'forbid (principal, action == Action::"git:push", resource);'`,
		"{cron: 0 3 * * *}", "{cron: 0 3 * * *, timezone: Asia/Tokyo}", "{cron: 0 3 * * *, repositories: [a/a]}", "{cron: 0 3 * * *, repositories: [a/b]}",
		"{s: {command: [one]}}", "{s: {command: [one, a]}}", "{s: {command: [one, b]}}",
		"{s: {command: [one], ready: a}}", "{s: {command: [one], ready: b}}", "{s: {command: [one], ready: a, env: {A: a}}}", "{s: {command: [one], ready: a, env: {A: b}}}",
		"{s: {command: [one], filesystem: {write: [a]}}}", "{s: {command: [one], network: {direct: true}}}",
		"{s: {url: 'https://a.example/a'}}", "{s: {url: 'https://a.example/b'}}",
		"{s: {url: 'https://a.example/a', headers: {A: a}}}", "{s: {url: 'https://a.example/a', headers: {A: b}}}",
	}
}

// checkRun returns the check run of a role's session that followed one of another, without the digest, which tells a reader nothing.
func checkRun(role, previous roles.Role) report.Output {
	s := &record.Session{Request: record.Request{Role: role}}
	record.Apply(s, s.DriftFrom(&record.Session{ID: "previous", Request: record.Request{Role: previous}}))
	out := report.Check(report.Describe(s, "https://github.example"))
	out.Text = strings.ReplaceAll(out.Text, role.Digest(), "")
	return out
}

func TestEveryKeyShowsInTheCheckRun(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"paddock.yml", ".github/paddock.yml"} {
		for key, variants := range roles.Variants(roles.Origin{File: file, Line: 1}, samples()...) {
			if len(variants) < 2 {
				t.Errorf("%s takes none of the samples; add a value for it to samples() in this file", key)
			}
			seen := map[report.Output]bool{}
			for i, role := range variants {
				role.Origins = variants[len(variants)-1].Origins // so that only the value differs
				out := checkRun(role, role)
				if seen[out] {
					t.Errorf("two values of %s in %s give the same check run; have its kind's show, and Role.Disclosed, keep every part of it:\n%.2000s", key, file, out.Text)
				}
				seen[out] = true
				if i > 0 && !strings.Contains(checkRun(role, variants[i-1]).Summary, "`"+key+"` ") {
					t.Errorf("a change of %s since the previous session is not in the summary; have its kind's show or excess tell the values apart", key)
				}
			}
		}
	}
}

func TestOnlyWhatReadersCanOpenIsDisclosed(t *testing.T) {
	t.Parallel()
	values := []string{"hush", "[run, hush]", "{s: {command: [run, hush]}}", "{s: {command: [run], ready: hush, env: {A: hush}}}", "{s: {url: 'https://a.example/hush?hush'}}"}
	for file, shown := range map[string]bool{"paddock.yml": false, "acme/.github/.github/paddock.yml": false, ".github/paddock.yml": true} {
		all := roles.Variants(roles.Origin{File: file, Line: 1}, values...)
		for _, key := range []string{"env.NAME", "agent.command", "setup", "verify", "mcp", "services", "sandbox.programs", "prompt", "instructions"} {
			last := all[key][len(all[key])-1]
			out := checkRun(last, all[key][0])
			if want := shown && key != "prompt" && key != "instructions"; strings.Contains(out.Summary+out.Text, "hush") != want {
				t.Errorf("%s in %s: want it shown: %t\n%s%s", key, file, want, out.Summary, out.Text)
			}
		}
	}
}

func TestDigestIgnoresWhereAValueWasWritten(t *testing.T) {
	t.Parallel()
	const rules = "sandbox: {policy: 'forbid (principal, action, resource);'}"
	digest := func(text string) string { return mustGet(t, mustResolve(t, text), "r").Digest() }
	if first := digest(one(rules)); first != digest("\n\n"+one(rules)) || first == digest(one(rules+", timeout: 1m")) {
		t.Error("the digest must change with a value, and with nothing else")
	}
}
