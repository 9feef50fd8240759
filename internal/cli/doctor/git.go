package doctor

import (
	"context"
	"os/exec"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/git/workspace"
)

// leastSigningGit is the first git that signs with an SSH key.
const leastSigningGit = "2.34"

func checkGit(ctx context.Context) Finding {
	version, err := workspace.CheckGit(ctx)
	if err != nil {
		return fail("git", "git cannot be used: %v", err).fix("install git %s or later on Paddock's PATH (apt install git, dnf install git)", workspace.LeastGit)
	}
	return good("git", "%s", version)
}

// checkImageGit judges the git in a role's image.
func checkImageGit(ctx context.Context, role usedRole) []Finding {
	if role.Sandbox.Image == "" {
		return nil
	}
	result, version, err := trial(ctx, role, "git", "--version")
	if err != nil || result.Exit.Code != 0 {
		return nil // Opening the sandbox says what the image lacks.
	}
	if err := workspace.RequireGit(version, workspace.LeastGit); err != nil {
		return []Finding{fail("git", "in the image %s, %v", role.Sandbox.Image, err).fix("build the image on a newer base, such as Debian 12")}
	}
	return nil
}

// checkSigning signs a line with the operator's key, as git would.
func checkSigning(ctx context.Context, key config.Signing) []Finding {
	if key.SSHKeyFile == "" {
		return nil
	}
	version, _ := workspace.CheckGit(ctx) // Its error has a finding of its own.
	if err := workspace.RequireGit(version, leastSigningGit); err != nil {
		return []Finding{fail("signing", "%v", err).fix("install a newer git, or remove signing so that GitHub signs")}
	}
	cmd := exec.CommandContext(ctx, "ssh-keygen", "-Y", "sign", "-n", "paddock-doctor", "-f", key.SSHKeyFile)
	cmd.Stdin, cmd.Env = strings.NewReader("trial\n"), []string{"SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=false"}
	if out, err := cmd.CombinedOutput(); err != nil {
		return []Finding{fail("signing", "ssh-keygen cannot sign with %s (%v): %s", key.SSHKeyFile, err, strings.TrimSpace(string(out))).
			fix("install ssh-keygen, give this user an entry in /etc/passwd, and use a key with no passphrase and mode 0600")}
	}
	return []Finding{good("signing", "ssh-keygen signs with %s", key.SSHKeyFile)}
}
