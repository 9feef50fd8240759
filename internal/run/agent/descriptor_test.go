package agent

import (
	"slices"
	"strings"
	"testing"
)

// A descriptor that left one of these out would let a repository redirect the agent, or a sandbox read its key.
func TestEveryCLIDeclaresWhatMustBeGuarded(t *testing.T) {
	for _, d := range CLIs() {
		if len(d.Provider.Keys) == 0 || len(d.Paths.Home) == 0 || len(d.Paths.Project) == 0 {
			t.Errorf("%s lacks its keys, or its paths in a home directory or a project", d.Kind)
		}
		variables := append([]string{d.Provider.BaseURLVariable, d.Paths.HomeVariable}, d.Provider.SwitchVariables...)
		for _, key := range d.Provider.Keys {
			variables = append(variables, key.Variable)
		}
		for _, name := range variables {
			if name != "" && (!IsConfigVariable(name) || !IsConfigVariable(strings.ToLower(name))) {
				t.Errorf("%s: a repository could set %s", d.Kind, name)
			}
		}
		for _, path := range d.Paths.Project {
			if path.Name != strings.ToLower(path.Name) || strings.Contains(path.Name, "/") {
				t.Errorf("%s: %s is not one name in lower case, so the check before a push would miss it", d.Kind, path.Name)
			}
		}
	}
	if IsConfigVariable("CI") {
		t.Error("a repository cannot set CI")
	}
}

func TestCodexIsToldWhichVariableHoldsItsKey(t *testing.T) {
	for credentials, want := range map[string]string{
		"": "OPENAI_API_KEY", "NPM_TOKEN": "OPENAI_API_KEY", "CODEX_API_KEY": "CODEX_API_KEY", "CODEX_API_KEY OPENAI_API_KEY": "CODEX_API_KEY",
	} {
		args := newCodex(Options{Credentials: strings.Fields(credentials)}).Args()
		if !slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "env_key="+quote(want)) }) {
			t.Errorf("with %q the command line does not name %s: %q", credentials, want, args)
		}
	}
}
