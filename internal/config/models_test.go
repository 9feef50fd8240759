package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAModelThatARoleCannotReach(t *testing.T) {
	const key = "credentials: [ANTHROPIC_API_KEY]"
	for _, test := range []struct{ url, role, want string }{
		{"https://llm.example/v1", key, ""},
		{"https://10.0.0.1", key, ""},
		{"http://open.example:8080", "sandbox: {network: {allow: [open.example]}}", ""},
		{"http://localhost:8080", "sandbox: {mode: none}", ""},
		{"https://other.example", "agent: {kind: codex}", ""},
		{"llm.example", key, "is not a URL"},
		{"https://other.example", key, "add other.example to credentials.ANTHROPIC_API_KEY.hosts"},
		{"http://llm.example", key, "use an https address"},
		{"https://llm.example", key + ", sandbox: {network: {deny: [llm.example]}}", "the role denies"},
		{"https://llm.example", "prompt: x", "cannot reach"},
		{"https://10.0.0.2", key, "add 10.0.0.2 to private_hosts"},
	} {
		c := mustParse(t, fmt.Sprintf("private_hosts: [10.0.0.1]\ncredentials: {ANTHROPIC_API_KEY: {value: made-up-key, hosts: [llm.example, 10.0.0.1, 10.0.0.2]}}\n"+
			"roles: {r: {env: {ANTHROPIC_BASE_URL: %q}, %s}}", test.url, test.role))
		if got := c.unreachableModels(c.Roles); (len(got) > 0) != (test.want != "") || !strings.Contains(fmt.Sprint(got), test.want) {
			t.Errorf("%s with %s: got %v, want %q", test.url, test.role, got, test.want)
		}
	}
}

func TestARoleThatABudgetKeepsFromStarting(t *testing.T) {
	const file = "credentials: {KEY: {value: made-up-key, hosts: [llm.example], api: %s}}\nroles: {r: {credentials: [KEY]}}\n%s"
	for text, warns := range map[string]bool{
		fmt.Sprintf(file, "other", "budgets: {month: {cost_usd: 1}}"):  true,
		fmt.Sprintf(file, "openai", "budgets: {month: {cost_usd: 1}}"): false,
		fmt.Sprintf(file, "other", ""):                                 false,
	} {
		if got, _ := mustParse(t, text).Review(); strings.Contains(fmt.Sprint(got), "roles.r cannot start under a budget, since KEY") != warns {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestARoleWhoseKeyIsMeantForOtherRepositories(t *testing.T) {
	c := mustParse(t, `credentials: {ANTHROPIC_API_KEY: {value: made-up-key, hosts: [llm.example], repositories: [acme/app]}}
repositories: {'acme/*': {stock: {timeout: 1h}}}
roles:
  script: {agent: {command: [sh]}, credentials: [ANTHROPIC_API_KEY]}
  local: {env: {ANTHROPIC_BASE_URL: "https://llm.example"}, credentials: [ANTHROPIC_API_KEY]}`)
	for name, view := range map[string]*Config{"the whole file": c, "acme/app": c.For("acme/app"), "acme/web": c.For("acme/web")} {
		warnings, _ := view.Review()
		got := strings.Count(fmt.Sprint(warnings), "has no key for its model, since ANTHROPIC_API_KEY is meant for other repositories")
		if want := map[string]int{"acme/web": 3}[name]; got != want { // the stock roles
			t.Errorf("%s: got %v, want %d of them about the key", name, warnings, want)
		}
	}
}

func TestAnACPAgentIsMeteredOnlyByAGuardedKey(t *testing.T) {
	for role, want := range map[string]string{
		"credentials: [LLM_KEY]":                        "",
		"credentials: [LLM_KEY, OTHER_KEY]":             "",
		"credentials: [LLM_KEY, GEMINI_API_KEY]":        "GEMINI_API_KEY",
		"credentials: [OTHER_KEY]":                      "opencode",
		"credentials: []":                               "opencode",
		"credentials: [LLM_KEY], sandbox: {mode: none}": "opencode",
	} {
		c := mustParse(t, "budgets: {session: {cost_usd: 5}}\ncredentials:\n"+
			"  LLM_KEY: {value: made-up-key, hosts: [llm.example], api: openai}\n"+
			"  OTHER_KEY: {value: made-up-key, hosts: [other.example]}\n"+
			"  GEMINI_API_KEY: {value: made-up-key, hosts: [gemini.example]}\n"+
			"roles: {r: {agent: {kind: acp, command: [opencode, acp]}, "+role+"}}")
		r, _ := c.Roles.Get("r")
		warned := strings.Contains(fmt.Sprint(c.unworkableRoles(c.Roles)), "roles.r cannot start")
		if got := strings.Join(c.Unmetered(r), " "); got != want || warned != (want != "") {
			t.Errorf("%s: %q is unmetered, with a warning: %t; want %q", role, got, warned, want)
		}
	}
}
