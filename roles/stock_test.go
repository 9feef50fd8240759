package roles

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/sandbox"
)

func loadOperator(text string) (*Set, error) {
	return Load(File{Name: "paddock.yml", Data: []byte(text)}, func(string) string { return "" })
}

// describeAll loads an operator's file, and returns one line for each of its roles.
func describeAll(t *testing.T, text string, describe func(Role) string) string {
	t.Helper()
	set, err := loadOperator(text)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, role := range set.All() {
		lines = append(lines, role.Name+": "+describe(role))
	}
	return strings.Join(lines, "; ")
}

func TestStockRoles(t *testing.T) {
	t.Parallel()
	const keys = "credentials: {ANTHROPIC_API_KEY: {}, OPENAI_API_KEY: {}, NPM_TOKEN: {}}\n"
	agentAndKey := func(r Role) string { return fmt.Sprint(r.Agent.Kind, r.Credentials) }
	for name, c := range map[string]struct {
		file     string
		describe func(Role) string
		want     string
	}{
		"have least permissions": {"", func(r Role) string { return r.Triggers[0].Label + " " + r.Permissions.String() },
			"developer: paddock:develop contents: write; reviewer: paddock:review contents: read; triager: paddock:triage contents: read"},
		"are sandboxed for a reason": {"", func(r Role) string { return fmt.Sprint(r.Sandbox.Mode == sandbox.Claude && r.Sandbox.Reason != "") },
			"developer: true; reviewer: true; triager: true"},
		"get their agent's key and no other": {keys + "roles: {triager: {credentials: []}, own: {}}", agentAndKey,
			"developer: claude-code[ANTHROPIC_API_KEY]; own: claude-code[]; reviewer: claude-code[ANTHROPIC_API_KEY]; triager: claude-code[]"},
		"switch together, beneath the operator's roles": {keys + "roles: {triager: {agent: {kind: claude-code}}}\nstock: {agent: {kind: codex}}", agentAndKey,
			"developer: codex[OPENAI_API_KEY]; reviewer: codex[OPENAI_API_KEY]; triager: claude-code[ANTHROPIC_API_KEY]"},
		"switch to a mode that has no allow list": {"stock: {sandbox: {mode: none}}", func(r Role) string { return fmt.Sprint(r.Sandbox.Mode, r.Sandbox.Network.Allow) },
			"developer: none[]; reviewer: none[]; triager: none[]"},
		"are disabled together or alone": {"stock: {disabled: true}\nroles: {developer: {disabled: false, next: {pr-updated: \"\"}}}", func(r Role) string { return fmt.Sprint(r.Next) },
			"developer: map[pr-opened:reviewer]"},
	} {
		if got := describeAll(t, c.file, c.describe); got != c.want {
			t.Errorf("stock roles %s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestHandOffMustNameARoleThatTheLayerMayStart(t *testing.T) {
	t.Parallel()
	set, err := loadOperator("roles: {host: {sandbox: {mode: none}}}")
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		"roles: {a: {next: {done: B}}, b: {}}":     "",
		"roles: {a: {next: {done: reviwer}}}":      "choose from a, developer",
		"roles: {a: {next: {cancelled: triager}}}": "unknown key",
		"roles: {a: {next: {done: host}}}":         "only the operator can hand off to it",
	} {
		_, err := set.Apply(File{Name: "repo.yml", Data: []byte(file)})
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
	if developer, _ := set.Get("developer"); !slices.Contains(developer.Wake, WakeOnCI) {
		t.Errorf("the developer wakes on %v", developer.Wake)
	}
}

func TestARepositoryMayChangeAStockRolesAgent(t *testing.T) {
	t.Parallel()
	const keys = "credentials: {ANTHROPIC_API_KEY: {}, OPENAI_API_KEY: {}}\nceiling: {credentials: [OPENAI_API_KEY]}\n"
	const codex = "stock: {agent: {kind: codex}, credentials: [OPENAI_API_KEY]}"
	for name, c := range map[string]struct {
		operator         string
		files            []string
		refusal, warning string
	}{
		"to one that has no turns":   {files: []string{codex}},
		"to a command":               {files: []string{"roles: {developer: {agent: {command: [./fix.sh]}}}"}},
		"and is told to add its key": {files: []string{"roles: {developer: {agent: {kind: codex}}}"}, warning: "no key for codex; add credentials: [OPENAI_API_KEY]"},
		"but not to more turns":      {files: []string{"roles: {developer: {agent: {max_turns: 151}}}"}, refusal: "above the ceiling"},
		"nor back without its turns": {files: []string{codex, "roles: {developer: {agent: {kind: claude-code}}}"}, refusal: "add max_turns: 150"},
		"nor past the operator's turns": {
			operator: "stock: {agent: {max_turns: 150}}", files: []string{codex},
			refusal: "keep the kind claude-code, or ask the operator to change the role's agent.kind",
		},
	} {
		set, err := loadOperator(keys + c.operator)
		for _, text := range c.files {
			if err == nil {
				set, err = set.Apply(File{Name: "repo.yml", Data: []byte(text)})
			}
		}
		if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		} else if err == nil && ((set.Warnings() == nil) != (c.warning == "") || !strings.Contains(fmt.Sprint(set.Warnings()), c.warning)) {
			t.Errorf("%s: warned of %v, want %q", name, set.Warnings(), c.warning)
		}
	}
}
