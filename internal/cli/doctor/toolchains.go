package doctor

import (
	"context"
	"strings"

	"github.com/paddock-app/paddock/internal/run/runner"
)

// checkToolchains warns of each toolchain on the service's PATH that the role's jail does not show.
func checkToolchains(ctx context.Context, role usedRole) (findings []Finding) {
	inJail := func(args ...string) string {
		_, output, _ := trial(ctx, role, args...) // The mode's check has the error.
		return output
	}
	for _, missing := range runner.MissingToolchains(role.Role, inJail) {
		findings = append(findings, warn("toolchain", "%s is on Paddock's PATH, but not in the sandbox", missing.Program).
			fix("if agents need it, add %s and the rest of its installation to the role's sandbox.filesystem.read", strings.Join(missing.Dirs, ", ")))
	}
	return findings
}
