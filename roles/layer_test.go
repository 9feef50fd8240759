package roles_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
)

func TestLayersMergeReplaceAndAccumulate(t *testing.T) {
	set := mustResolve(t,
		`ceiling: {hosts: ["*.example"]}
roles:
  r:
    prompt: operator
    env: {A: operator, B: operator}
    permissions: {contents: write, issues: write}
    sandbox: {network: {allow: a.example, deny: x.example}}
  gone: {}`,
		"roles:\n  r: {env: {B: org}, sandbox: {network: {allow: b.example, deny: y.example}}}\n  gone: {disabled: true}",
		"roles:\n  r:\n    permissions: {issues: none}\n    sandbox: {network: {allow: c.example, deny: []}}",
	)
	operator := func(line int) roles.Origin { return roles.Origin{File: "paddock.yml", Line: line} }
	org, repo := roles.Origin{File: "layer1.yml", Line: 2}, roles.Origin{File: "layer2.yml", Line: 4}
	want := []roles.Setting{
		{Key: "prompt", Value: "operator", Origins: []roles.Origin{operator(4)}},
		{Key: "agent.kind", Value: "claude-code"},
		{Key: "timeout", Value: "30m"},
		{Key: "publish", Value: "unless-ci-has-secrets"},
		{Key: "sandbox.mode", Value: "claude"},
		{Key: "sandbox.network.allow", Value: "c.example", Origins: []roles.Origin{repo}},
		{Key: "sandbox.network.deny", Value: "x.example, y.example", Origins: []roles.Origin{operator(7), org, repo}},
		{Key: "permissions.contents", Value: "write", Origins: []roles.Origin{operator(6)}},
		{Key: "env.A", Value: "operator", Origins: []roles.Origin{operator(5)}},
		{Key: "env.B", Value: "org", Origins: []roles.Origin{org}},
	}
	if diff := cmp.Diff(want, mustGet(t, set, "r").Settings()); diff != "" {
		t.Error(diff)
	}
	if _, ok := set.Get("gone"); ok || listed(set, "gone") {
		t.Error("a disabled role is still there")
	}
}

// Each case is a ceiling, the operator's role r ("-" for none), and two things that a repository asks of r.
func TestWhatARepositoryMayAskFor(t *testing.T) {
	const above, outside, operatorOnly = "above the ceiling", "outside the workspace", "only in the operator's file"
	net := func(keys string) string { return "sandbox: {network: {" + keys + "}}" }
	fs := func(keys string) string { return "sandbox: {filesystem: {" + keys + "}}" }
	limits := func(keys string) string { return "sandbox: {limits: {" + keys + "}}" }
	image := func(name string) string { return "sandbox: {mode: container, image: " + name + "}" }
	for _, test := range []struct{ name, ceiling, operator, allowed, refused, reason string }{
		{"no ceiling: hosts", "", "-", "prompt: x", net("allow: a.example"), "ceiling.hosts"},
		{"no ceiling: credentials", "", "-", "credentials: []", "credentials: KEY", "ceiling.credentials"},
		{"no ceiling: permissions", "", "-", "permissions: {contents: read}", "permissions: {contents: write}", "ceiling.permissions"},
		{"no ceiling: mode", "", "-", "sandbox: {mode: claude}", "sandbox: {mode: none}", "ceiling.modes"},
		{"no ceiling: the operator's mode", "", image("a"), image("a"), "sandbox: {mode: claude}", "ceiling.modes"},
		{"no ceiling: timeout", "", "-", "timeout: 30m", "timeout: 31m", "ceiling.timeout"},
		{"no ceiling: limits", "", "-", limits("memory: 64MiB"), limits("memory: 1TiB"), "ceiling.limits"},

		{"wildcard", `hosts: "*.example"`, "-", net(`allow: [A.example., "*.b.example:443"]`), net("allow: [a.example, example]"), `asks for "example"`},
		{"port", "hosts: a.example:443", "-", net("allow: a.example:443"), net("allow: a.example"), above},
		{"preset", `hosts: "@go"`, "-", net("allow: proxy.golang.org"), net(`allow: "@npm"`), above},
		{"ceiling and role together", "hosts: a.example", net("allow: b.example"), net("allow: [a.example, b.example]"), net(`allow: "*"`), above},
		{"credentials", "credentials: A", "credentials: B", "credentials: [A, B]", "credentials: [A, C]", `asks for "C"`},
		{"permissions", "permissions: {issues: read}", "permissions: {contents: write}", "permissions: {issues: read, contents: write}", "permissions: {issues: write}", above},
		{"no ceiling: read_repos", "", "read_repos: acme/lib", "read_repos: ACME/Lib", "read_repos: acme/other", "ceiling.read_repos"},
		{"read_repos", `read_repos: "acme/lib-*"`, "read_repos: acme/a", "read_repos: [acme/a, Acme/LIB-b]", "read_repos: [acme/lib-b, other/lib-b]", `asks for "other/lib-b"`},
		{"setup beside an escape", "", fs("unrestricted: true"), "prompt: x", "setup: [make]", "cannot change"},
		{"timeout", "timeout: 2h", "timeout: 5m", "timeout: 2h", "timeout: 121m", above},
		{"limits", "limits: {pids: 20}", limits("pids: 10"), limits("pids: 20"), limits("pids: 21"), above},
		{"disk", "limits: {disk: 64GiB}", "-", limits("disk: 64GiB"), limits("disk: 65GiB"), "ceiling.limits"},
		{"cpus", "", limits("cpus: 0.5"), limits("cpus: 0.25"), limits("cpus: 1"), above},
		{"turns", "", "agent: {max_turns: 10}", "agent: {max_turns: 5, model: opus}", "agent: {max_turns: 11}", above},
		{"images", `modes: container, images: "ghcr.io/acme/*"`, "-", image("ghcr.io/acme/a:1"), image("ghcr.io/other/a:1"), "ceiling.images"},
		{"build", "modes: container, images: a", "-", image("a"), "sandbox: {mode: container, build: .}", "ceiling.build"},
		{"build allowed", "build: true", image("a"), "sandbox: {build: ci}", "sandbox: {build: /srv}", "not a path inside the repository"},
		{"the operator's build", "", "sandbox: {mode: container, build: ci}", "sandbox: {build: ./ci}", "sandbox: {build: other}", "ceiling.build"},
		{"the default mode is no grant", "modes: container, images: a", "-", image("a"), "prompt: x", `sandbox.mode asks for "claude"`},
		{"no modes", "modes: []", "-", "disabled: true", "prompt: x", "ceiling.modes"},

		{"absolute path", "", "-", fs("write: out"), fs("write: /tmp"), outside},
		{"parent path", "", "-", fs("read: a/../b"), fs("read: a/../../b"), outside},
		{"home", "", "-", fs("read: a/~"), fs("read: ~/.ssh"), outside},
		{"home in disguise", "", "-", fs("read: ."), fs("read: a/../~/.ssh"), outside},
		{"deny outside", "", "-", fs("deny: .env"), fs("deny: /etc"), outside},
		{"below the operator's path", "", fs("read: ~/"), fs("read: [~/, docs]"), fs("read: ~/.ssh"), outside},
		{"read is not write", "", fs("read: /opt"), fs("read: /opt"), fs("write: /opt"), outside},
		{"command", "", "-", "agent: {command: [/bin/sh, ./fix.sh]}", "agent: {command: /home/op/tools/x}", outside},
		{"command through a system directory", "", "-", "agent: {command: ./fix.sh}", "agent: {command: /usr/bin/../../home/op/x}", outside},
		{"shell", "", "-", "shell: /bin/bash", "shell: ../x", outside},

		{"enforcer", "", "-", "", "sandbox: {enforcer: claude-code}", operatorOnly},
		{"direct", "", "-", "", net("direct: true"), operatorOnly},
		{"inspect", "", net("inspect: true"), "", net("inspect: false"), operatorOnly},
		{"sockets", "", "-", "", fs("sockets: x.sock"), operatorOnly},
		{"unrestricted", "", "-", "", fs("unrestricted: true"), operatorOnly},
		{"approve", "", "-", "labels: docs", "approve: true", operatorOnly},
		{"exempt paths", "", "-", "", "exempt_paths: .claude", operatorOnly},
		{"loader", "", "-", "env: {GOFLAGS: -v}", "env: {LD_PRELOAD: ./x.so}", operatorOnly},
		{"model's address", "", "env: {ANTHROPIC_BASE_URL: a}", "env: {CI: x}", "env: {ANTHROPIC_BASE_URL: b}", operatorOnly},
		{"node", "", "-", "env: {NODE_ENV: test}", "env: {NODE_OPTIONS: x}", operatorOnly},
		{"shadowing a credential", "", "credentials: KEY", "env: {OTHER: x}", "env: {KEY: x}", "also one of the role's credentials"},

		{"none", "modes: claude", "sandbox: {mode: none}", "", "prompt: x", "has mode none, so only the operator"},
		{"re-enabling", "", "disabled: true", "prompt: x", "disabled: false", "would undo what the operator set"},
		{"an agent that drops max_turns", "", "agent: {max_turns: 10}", "agent: {kind: claude-code}", "agent: {command: claude}", "agent.max_turns would undo"},
		{"a mode that drops a deny", "modes: none", net("deny: a.example"), "prompt: x", "sandbox: {mode: none}", "sandbox.network.deny cannot be enforced"},
		{"an escape pins the agent", "", fs("unrestricted: true"), "prompt: x", "agent: {command: x}", "to which the operator gave sandbox.filesystem.unrestricted"},
		{"an escape pins env", "", fs("sockets: /run/x"), "timeout: 1m", "env: {CI: x}", "to which the operator gave sandbox.filesystem.sockets"},
		{"real values pin the credentials", "credentials: [A, B]", "credentials: A, sandbox: {enforcer: claude-code}", "credentials: []", "credentials: [A, B]", "holds real values"},
		{"an escape pins the shell", "", fs("unrestricted: true"), fs("deny: .env"), "shell: ./x", "to which the operator gave"},
		{"an escape pins the mode", "modes: container, images: a", fs("sockets: /run/x"), "sandbox: {mode: claude}", image("a"), "to which the operator gave"},
	} {
		t.Run(test.name, func(t *testing.T) {
			operator := "ceiling: {" + test.ceiling + "}\n"
			if test.operator != "-" {
				operator += one(test.operator)
			}
			mustResolve(t, operator, one(test.allowed))
			_, err := resolve(operator, one(test.refused))
			wantProblem(t, err, test.reason)
			wantProblem(t, err, "layer1.yml:1: ")
			// An organisation's file that is within bounds opens nothing for the repository's.
			_, err = resolve(operator, one(test.allowed), one(test.refused))
			if test.operator != "-" && err == nil {
				t.Error("allowed after another layer")
			}
		})
	}
}

func TestOneRoleIsNoBoundForAnother(t *testing.T) {
	_, err := resolve(one("credentials: KEY"), "roles: {other: {credentials: KEY}}")
	wantProblem(t, err, "above the ceiling")
}

func TestDisabling(t *testing.T) {
	if set := mustResolve(t, one("disabled: true"), one("prompt: x")); listed(set, "r") {
		t.Error("naming a role that the operator disabled brought it back")
	}
	mustGet(t, mustResolve(t, one(""), one("disabled: true"), one("disabled: false")), "r")

	_, err := resolve("ceiling: {modes: container}", one("disabled: true"), one("disabled: false"))
	wantProblem(t, err, "ceiling.modes")
}

func TestANewRoleStartsUnderALowCeiling(t *testing.T) {
	role := mustGet(t, mustResolve(t, "ceiling: {timeout: 5m, limits: {memory: 64MiB, cpus: 0.5, disk: 1GiB}}", one("")), "r")
	if limits := role.Sandbox.Limits; role.Timeout != 5*time.Minute || limits.MemoryBytes != 64<<20 || limits.CPUs != 0.5 || limits.PIDs != 0 || limits.DiskBytes != 1<<30 {
		t.Errorf("got %v and %+v", role.Timeout, limits)
	}
}

func TestAReplacedAgentOrModeLeavesNothingStale(t *testing.T) {
	role := mustGet(t, mustResolve(t,
		"ceiling: {modes: claude}\n"+one("agent: {model: opus}, sandbox: {mode: container, image: a, reason: needs the image, limits: {pids: 9}}"),
		one("agent: {command: ./x}, sandbox: {mode: claude}"),
	), "r")
	if diff := cmp.Diff(roles.Agent{Kind: agent.Command, Command: []string{"./x"}}, role.Agent); diff != "" {
		t.Error(diff)
	}
	if box := role.Sandbox; box.Image != "" || box.Reason != "" || box.Limits.PIDs != 9 {
		t.Errorf("got %+v, want the limit kept and the image and reason gone", box)
	}
}

func TestAllowsImage(t *testing.T) {
	ceiling := roles.Ceiling{Images: []string{"ghcr.io/acme/*", "agent", "golang:1.*"}}
	for image, want := range map[string]bool{
		"ghcr.io/acme/a":                 true,
		"ghcr.io/acme/a/b":               false,
		"ghcr.io/acme-evil/a":            false,
		"docker.io/ghcr.io/acme/a":       false,
		"agent:latest":                   true,
		"docker.io/library/agent:latest": true,
		"agent:2":                        false,
		"evil/agent":                     false,
		"golang:1.26":                    true,
		"golang:1.evil.example/x":        false,
	} {
		if got := ceiling.AllowsImage(image); got != want {
			t.Errorf("AllowsImage(%s) = %v", image, got)
		}
	}
}

func TestGrant(t *testing.T) {
	set := mustResolve(t, `ceiling: {hosts: "*.example"}`+"\nroles: {r: {sandbox: {network: {allow: a.test}}}, open: {sandbox: {mode: none}}}")
	role := mustGet(t, set, "r")
	granted, err := set.Ceiling().Grant(role, []string{"b.example:443"}, "admin")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"a.test", "b.example:443"}, granted.Sandbox.Network.Allow); diff != "" {
		t.Error(diff)
	}
	if origin := granted.Origin("sandbox.network.allow").String(); origin != "granted for one run by admin" {
		t.Errorf("origin: %s", origin)
	}
	if diff := cmp.Diff(mustGet(t, set, "r"), role); diff != "" {
		t.Errorf("the grant changed the role given:\n%s", diff)
	}
	for _, test := range []struct{ role, host, want string }{
		{"r", "c.test", `"c.test" is above the ceiling; ask the operator to add it to ceiling.hosts`},
		{"r", "x/.example", `"x/.example" is above the ceiling; ask the operator to add it to ceiling.hosts`},
		{"open", "b.example", "mode none has no allow list to add hosts to; run the role again as it is"},
	} {
		_, err := set.Ceiling().Grant(mustGet(t, set, test.role), []string{"b.example", test.host}, "admin")
		if err == nil || err.Error() != test.want {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func listed(set *roles.Set, name string) bool {
	return slices.ContainsFunc(set.All(), func(r roles.Role) bool { return r.Name == name })
}
