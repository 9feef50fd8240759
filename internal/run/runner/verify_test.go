package runner_test

import (
	"strings"
	"testing"
)

func TestVerificationHoldsNoModelKey(t *testing.T) {
	t.Parallel()
	for role, want := range map[string]string{
		"credentials: [ANTHROPIC_API_KEY, NPM_KEY]":                                     "NPM_KEY",
		"credentials: [CORP_KEY, NPM_KEY], sandbox: {mode: none}":                       "NPM_KEY",
		"credentials: [CORP_KEY, NPM_KEY], sandbox: {mode: box}":                        "NPM_KEY",
		"credentials: [VAGUE_KEY, NPM_KEY], sandbox: {network: {allow: [npm.example]}}": "NPM_KEY",
		"credentials: [ANTHROPIC_API_KEY], sandbox: {enforcer: claude-code}":            "",
	} {
		h := newHost(t)
		h.set(`credentials:
  ANTHROPIC_API_KEY: {value: "${KEY}", hosts: [model.example]}
  CORP_KEY: {value: "${KEY}", hosts: [model.example], api: openai}
  VAGUE_KEY: {value: "${KEY}", hosts: [model.example]}
  NPM_KEY: {value: "${KEY}", hosts: [npm.example]}`)
		r := h.load(role + `, verify: ['env | grep -o "^[A-Z_]*_KEY\b" || true']`)
		result, err := r.Verify(t.Context(), h.job)
		h.must(err)
		if got := result.Commands[0]; got.Failed() || got.Output != want {
			t.Errorf("%s: got %+v, want %q", role, got, want)
		}
	}
}

func TestEveryCommandRunsConfinedAndInTurn(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	agents := h.write("data/agent/ignored", "canary")
	r := h.load("sandbox: {enforcer: claude-code}, verify: ['cat " + agents + "', 'false; echo went on', 'echo fine']")
	result, err := r.Verify(t.Context(), h.job)
	h.must(err)
	var got []string
	for _, command := range result.Commands {
		got = append(got, command.Output+"/"+command.Failure)
	}
	wantText(t, "the results", strings.Join(got, ", "), "No such file or directory/exit status 1, /exit status 1, fine/")
}
