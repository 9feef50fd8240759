package roles_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// resolve loads the operator's text, and lays each later text over it as layer1.yml, layer2.yml and so on.
func resolve(operator string, layers ...string) (*roles.Set, error) {
	set, err := roles.Load(roles.File{Name: "paddock.yml", Data: []byte(operator)}, func(string) string { return "" })
	for i, text := range layers {
		if err == nil {
			set, err = set.Apply(roles.File{Name: fmt.Sprintf("layer%d.yml", i+1), Data: []byte(text)})
		}
	}
	return set, err
}

func mustResolve(t testing.TB, operator string, layers ...string) *roles.Set {
	t.Helper()
	set, err := resolve(operator, layers...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func mustGet(t testing.TB, set *roles.Set, name string) roles.Role {
	t.Helper()
	role, ok := set.Get(name)
	if !ok {
		t.Fatalf("no role %s", name)
	}
	return role
}

// one is a file whose only role, r, has the given keys.
func one(keys string) string { return "roles: {r: {" + keys + "}}\n" }

func wantProblem(t *testing.T, err error, want string) {
	t.Helper()
	problems, ok := errors.AsType[roles.Problems](err)
	if !ok || !strings.Contains(problems.Error(), want) {
		t.Fatalf("got %v, want a problem with %q", err, want)
	}
}

const fixer = `roles:
  Fixer:
    triggers:
      - label: paddock:fix
      - comment: /fix
      - event: pull_request.opened
    prompt: Fix it.
    agent: {kind: claude-code, model: sonnet, max_turns: 80}
    permissions: {contents: write, issues: Read}
    credentials: MODEL_KEY
    env: {CI: true, EMPTY: "", VERSION: 1.20}
    shell: /bin/bash
    timeout: 1h
    publish: Automatic
    accept_ci: [CODECOV_TOKEN, .travis.yml]
    exempt_paths: [.vscode/]
    sandbox:
      mode: Claude
      reason: >
        runs the
        tests
      filesystem: {read: /opt/go/, write: [~/cache, ./out], deny: .env, deny_write: [go.mod]}
      network: {allow: ["@go", example.com:443], deny: bad.example.com, inspect: yes}
      limits: {memory: 2GiB, cpus: 1.5, pids: 100, disk: 20GiB}
`

func TestEveryKeyIsRead(t *testing.T) {
	got := mustGet(t, mustResolve(t, fixer), "FIXER")
	want := roles.Role{
		Name:        "fixer",
		Triggers:    []roles.Trigger{{Label: "paddock:fix"}, {Comment: "/fix"}, {Event: webhook.PullOpened}},
		Prompt:      "Fix it.",
		Agent:       roles.Agent{Kind: agent.ClaudeCode, Model: "sonnet", MaxTurns: 80},
		Permissions: tokens.Permissions{tokens.Contents: tokens.Write, tokens.Issues: tokens.Read},
		Credentials: []string{"MODEL_KEY"},
		Env:         map[string]string{"CI": "true", "EMPTY": "", "VERSION": "1.20"},
		Shell:       "/bin/bash",
		Timeout:     time.Hour,
		Publish:     roles.Automatic,
		AcceptCI:    []string{"CODECOV_TOKEN", ".travis.yml"},
		ExemptPaths: []string{".vscode"},
		Sandbox: roles.Sandbox{
			Mode:       sandbox.Claude,
			Reason:     "runs the tests",
			Filesystem: sandbox.Filesystem{Read: []string{"/opt/go"}, Write: []string{"~/cache", "out"}, Deny: []string{".env"}, DenyWrite: []string{"go.mod"}},
			Network:    sandbox.Network{Allow: []string{"@go", "example.com:443"}, Deny: []string{"bad.example.com"}, Inspect: true},
			Limits:     sandbox.Limits{MemoryBytes: 2 << 30, CPUs: 1.5, PIDs: 100, DiskBytes: 20 << 30},
		},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(roles.Role{}, "Origins")); diff != "" {
		t.Error(diff)
	}
	for key, want := range map[string]string{"sandbox.mode": "paddock.yml:18", "env.CI": "paddock.yml:11", "sandbox.image": "default"} {
		if origin := got.Origin(key).String(); origin != want {
			t.Errorf("%s came from %s, want %s", key, origin, want)
		}
	}
}

func TestRoleSurvivesJSON(t *testing.T) {
	role := mustGet(t, mustResolve(t, fixer), "fixer")
	data, err := json.Marshal(role)
	if err != nil {
		t.Fatal(err)
	}
	var stored roles.Role
	if err := json.Unmarshal(data, &stored); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(role, stored); diff != "" {
		t.Error(diff)
	}
}

func TestDefaults(t *testing.T) {
	want := []roles.Setting{
		{Key: "agent.kind", Value: "claude-code"},
		{Key: "timeout", Value: "30m"},
		{Key: "publish", Value: "unless-ci-has-secrets"},
		{Key: "sandbox.mode", Value: "claude"},
		{Key: "permissions.contents", Value: "read"},
	}
	if diff := cmp.Diff(want, mustGet(t, mustResolve(t, "roles:\n  r:\n"), "r").Settings()); diff != "" {
		t.Error(diff)
	}
}

func TestASetCannotBeChangedThroughWhatItReturns(t *testing.T) {
	const text = "ceiling: {hosts: a.example, permissions: {issues: read}}\n" + fixer
	set := mustResolve(t, text)
	role, ceiling := set.All()[1], set.Ceiling() // the fixer follows the stock developer
	role.Env["CI"], role.Permissions[tokens.Checks], role.Sandbox.Network.Allow[0] = "false", tokens.Write, "*"
	role.Origins["timeout"][0].Line = 0
	ceiling.Hosts[0], ceiling.Permissions[tokens.Issues] = "*", tokens.Write
	if _, err := set.Apply(roles.File{Data: []byte("roles: {fixer: {env: {CI: x}, sandbox: {network: {deny: b.example}}}}")}); err != nil {
		t.Fatal(err)
	}
	fresh := mustResolve(t, text)
	if diff := cmp.Diff(fresh.All(), set.All()) + cmp.Diff(fresh.Ceiling(), set.Ceiling()); diff != "" {
		t.Error(diff)
	}
}

func TestMistakes(t *testing.T) {
	for keys, want := range map[string]string{
		"promt: x":                                               `roles.r.promt is an unknown key; did you mean "prompt"?`,
		"mode: none":                                             "did you mean the role's sandbox.mode?",
		"sandbox: {allow: [a.example]}":                          "did you mean the role's sandbox.network.allow?",
		"sandbox.mode: none":                                     "did you mean the role's sandbox.mode?",
		"gadgets: []":                                            "roles.r.gadgets is an unknown key; use one of: accept_ci, agent,",
		"sandbox: claude":                                        "roles.r.sandbox must be a map",
		"sandbox: {mode: cluade}":                                `is "cluade", which is not a mode; did you mean "claude"?`,
		"sandbox: {mode: }":                                      "sandbox.mode has no value",
		"prompt: [a, b]":                                         "must be a single value",
		"timeout: 30":                                            "write it like 90s, 30m",
		"triggers: [paddock:fix]":                                "exactly one of label, comment, mention and event",
		"triggers: {label: a, comment: /b}":                      "exactly one of label, comment, mention and event",
		"triggers: {lable: a}":                                   `did you mean "label"?`,
		`triggers: {label: " "}`:                                 "is empty",
		"triggers: {comment: fix it}":                            "not one word",
		"triggers: {event: issues.closed}":                       "not an event that can start a role",
		"triggers: {event: pull_request.edited}":                 "not an event that can start a role",
		"triggers: {event: check_run.rerequested}":               "not an event that can start a role",
		"permissions: {pull-requests: write}":                    `did you mean "pull_requests"?`,
		"permissions: {members: read}":                           "permissions.members is an unknown key",
		"permissions: {issues: admin}":                           "use one of: read, write, none",
		"permissions: {contents: none}":                          "use one of: read, write",
		"credentials: [GH_TOKEN]":                                "a variable that Paddock sets",
		"credentials: [sk-abc]":                                  "not a variable's name",
		"env: {PATH: /x}":                                        "env.PATH is a variable that Paddock sets",
		"env: {https_proxy: x}":                                  "a variable that Paddock sets",
		"env: {PADDOCK_ROLE: x}":                                 "a variable that Paddock sets",
		`env: {"A=B": x}`:                                        "not a variable's name",
		"env: {KEY: x}, credentials: KEY":                        "also one of the role's credentials",
		"agent: {kind: cursor}":                                  "not a kind of agent",
		"agent: {kind: codex, max_turns: 3}":                     "does not apply to a codex agent",
		"agent: {kind: codex}, sandbox: {enforcer: claude-code}": "confines only Claude Code",
		"agent: {kind: acp}":                                     "agent.command is missing",
		"agent: {kind: acp, command: [gemini, --acp], model: m}": "does not apply to an acp agent",
		"agent: {kind: command}":                                 "agent.command is missing",
		"agent: {command: make test}":                            "no shell splits it",
		"agent: {command: []}":                                   "names no program",
		"agent: {command: x, model: opus}":                       "model does not apply to a command agent",
		"agent: {command: x, max_turns: 1}":                      "max_turns does not apply to a command agent",
		"agent: {kind: claude-code, command: x}":                 "does not apply to a claude-code agent",
		"agent: {model: --settings=x}":                           "not a model's name",
		`sandbox: {filesystem: {deny: ".env, keys"}}`:            "not one path",
		"sandbox: {filesystem: {deny: “.env”}}":                  "curly quote",
		"triggers: {label: fix\u200b}":                           "zero-width space",
		"exempt_paths: /etc":                                     "not a path inside the repository",
		`sandbox: {filesystem: {deny: "*.pem"}}`:                 "no wildcards",
		"sandbox: {filesystem: {deny: ~bob/.ssh}}":               "not a plain path",
		"sandbox: {filesystem: {deny: $HOME/.ssh}}":              "not a plain path",
		`sandbox: {network: {deny: "https://a.b/"}}`:             "not a host pattern; write a host",
		`sandbox: {network: {allow: "@nope"}}`:                   "not a host pattern",
		"sandbox: {limits: {memory: 4096}}":                      "write it like 512MiB",

		"agent: {command: x}, sandbox: {enforcer: claude-code}": "confines only Claude Code",
		"sandbox: {mode: none, network: {deny: a.example}}":     "sandbox.network.deny cannot be enforced in mode none",
		"sandbox: {mode: none, filesystem: {deny: .env}}":       "sandbox.filesystem.deny cannot be enforced in mode none",
		"sandbox: {image: agent}":                               "sandbox.image cannot be enforced in mode claude",
		"sandbox: {mode: container}":                            "needs an image",
		"sandbox: {mode: container, image: Agent}":              "not an image's name",
		"sandbox: {mode: container, image: a, build: .}":        "set together with sandbox.image",
		"sandbox: {mode: container, build: ../x}":               "not a path inside the repository",
		"credentials: [" + strings.Repeat("A, ", 500) + "B]":    "more than 500 entries",
	} {
		t.Run(fmt.Sprintf("%.60s", keys), func(t *testing.T) {
			_, err := resolve(one(keys))
			wantProblem(t, err, want)
		})
	}
}

func TestRoleNames(t *testing.T) {
	for text, want := range map[string]string{
		"roles: {a/b: {}}":      "is not a role's name",
		"roles: {-a: {}}":       "is not a role's name",
		"roles: {a.lock: {}}":   "is not a role's name",
		"roles: {Config: {}}":   "the name of the check",
		"roles: {a: {}, A: {}}": "only in case",
		"roles: [{name: a}]":    "roles must be a map",
	} {
		_, err := resolve(text)
		wantProblem(t, err, want)
	}
}

func TestTheNumberOfRolesAndOfProblemsIsBounded(t *testing.T) {
	file := func(count int, keys string) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "  r%d: {%s}\n", i, keys)
		}
		return "roles:\n" + text.String()
	}
	mustResolve(t, "", file(100, ""))
	_, err := resolve("", file(101, ""))
	wantProblem(t, err, "roles has more than 100 entries")
	_, err = resolve("", file(100, "promt: x"))
	if problems, _ := errors.AsType[roles.Problems](err); len(problems) != 50 {
		t.Errorf("got %d problems, want the first 50", len(problems))
	}
}

func TestEveryMistakeIsReportedWithItsLine(t *testing.T) {
	_, err := resolve("", "roles:\n  a:\n    timeout: soon\n    promt: x\nceiling: {}\n")
	want := roles.Problems{
		{File: "layer1.yml", Line: 3, Cause: `roles.a.timeout is "soon", which is not a duration above zero`, Suggestion: "write it like 90s, 30m or 1h30m"},
		{File: "layer1.yml", Line: 4, Cause: "roles.a.promt is an unknown key", Suggestion: `did you mean "prompt"?`},
		{File: "layer1.yml", Line: 5, Cause: "ceiling is not a key of a repository's file", Suggestion: `put each role under "roles:"; everything else belongs in the operator's file`},
	}
	got, _ := errors.AsType[roles.Problems](err)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string]string{
		one(`sandbox: {network: {allow: "2001:db8::1:443"}}`): "ambiguous without brackets",
		one(`env: {A: "${B}"}`):                               "not expanded in a role",
		one("sandbox: {filesystem: {deny: .env keys}}"):       "read as one path",
		"ceiling: {modes: [none]}":                            "read the App's key",
	} {
		wantProblem(t, roles.Problems(mustResolve(t, text).Warnings()), want)
	}
	if warnings := mustResolve(t, fixer).Warnings(); warnings != nil {
		t.Errorf("unwanted warnings: %v", warnings)
	}
}

func TestMatch(t *testing.T) {
	set := mustResolve(t, fixer+"  also: {triggers: {label: PADDOCK:FIX}}\n  off: {disabled: true, triggers: {comment: /fix}}\n")
	for _, test := range []struct {
		event webhook.Event
		want  string
	}{
		{webhook.Event{Kind: webhook.IssueLabeled, Label: "Paddock:Fix"}, "also fixer"},
		{webhook.Event{Kind: webhook.PullLabeled, Label: "paddock:fix"}, "also fixer"},
		{webhook.Event{Kind: webhook.IssueUnlabeled, Label: "paddock:fix"}, ""},
		{webhook.Event{Kind: webhook.IssueLabeled, Label: "/fix"}, ""},
		{webhook.Event{Kind: webhook.PullOpened}, "fixer"},
		{webhook.Event{Kind: webhook.IssueOpened}, ""},
	} {
		var names []string
		for _, role := range set.Match(test.event) {
			names = append(names, role.Name)
		}
		if got := strings.Join(names, " "); got != test.want {
			t.Errorf("%+v matched %q, want %q", test.event, got, test.want)
		}
	}
}

func TestInstructionsAddToThePromptInEveryLayer(t *testing.T) {
	set := mustResolve(t, "roles: {fixer: {prompt: Fix it., instructions: Be brief.}}",
		"roles: {fixer: {instructions: Run make lint.}}", `roles: {fixer: {instructions: ""}}`, "roles: {fixer: {prompt: Mend it., instructions: Add a test.}}")
	role, _ := set.Get("fixer")
	if got, want := role.FullPrompt(), "Mend it.\n\nBe brief.\n\nRun make lint.\n\nAdd a test."; got != want {
		t.Errorf("the prompt is %q, want %q", got, want)
	}
}

func TestRolesThatNothingCanStart(t *testing.T) {
	for text, want := range map[string]int{
		"a: {triggers: {label: a}, next: {done: b}}, b: {next: {done: c}}, c: {prompt: x}": 0,
		"a: {disabled: true}, developer: {instructions: x}":                                0,
		"developper: {instructions: x}":                                                    1,
		"a: {next: {done: b}}, b: {next: {done: a}}":                                       2,
		"a: {disabled: true, triggers: {label: a}, next: {done: b}}, b: {prompt: x}":       1,
	} {
		if got := mustResolve(t, "roles: {"+text+"}").Unstarted(); len(got) != want {
			t.Errorf("%s: got %v, want %d warnings", text, got, want)
		}
	}
}
