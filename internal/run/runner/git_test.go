package runner

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestGitReachesATenantsSSHAddressesOverHTTPS(t *testing.T) {
	t.Parallel()
	env := variables{}
	env.useHTTPS(Site{URL: "https://acme.ghe.com"})
	const rewritten = "https://acme.ghe.com/team/lib.git"
	for address, want := range map[string]string{
		"acme@acme.ghe.com:team/lib.git":       rewritten,
		"ssh://acme@acme.ghe.com/team/lib.git": rewritten,
		"git@acme.ghe.com:team/lib.git":        rewritten,
		"beta@beta.ghe.com:team/lib.git":       "beta@beta.ghe.com:team/lib.git",
	} {
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, "git"), "ls-remote", "--get-url", address) // It contacts nothing.
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		if got, err := cmd.Output(); err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%s: got %q, %v", address, got, err)
		}
	}
}
