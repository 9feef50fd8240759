package doctor

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/sandbox"
)

// checkToolchains warns of each toolchain on the service's PATH that the role's jail does not show.
func checkToolchains(ctx context.Context, role usedRole) []Finding {
	if role.Sandbox.Mode != sandbox.Claude || role.Sandbox.Enforcer != "" {
		return nil
	}
	var programs []string
	for name := range strings.FieldsSeq("go node npm pnpm yarn bun deno python3 uv poetry cargo java mvn gradle ruby php dotnet") {
		if path, err := exec.LookPath(name); err == nil && !subpath.Within(realPath(path), "/usr") {
			programs = append(programs, path)
		}
	}
	if len(programs) == 0 {
		return nil
	}
	_, output, err := trial(ctx, role, append([]string{"sh", "-c", `for program; do [ -x "$program" ] || echo "$program"; done`, "sh"}, programs...)...)
	if err != nil {
		return nil // The mode's check has the error.
	}
	var findings []Finding
	for program := range strings.SplitSeq(output, "\n") {
		if slices.Contains(programs, program) {
			dirs := slices.Compact([]string{filepath.Dir(program), filepath.Dir(realPath(program))})
			findings = append(findings, warn("toolchain", "%s is on Paddock's PATH, but not in the sandbox", program).
				fix("if agents need it, add %s and the rest of its installation to the role's sandbox.filesystem.read", strings.Join(dirs, ", ")))
		}
	}
	return findings
}

// realPath follows the links in a path, if it can.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
