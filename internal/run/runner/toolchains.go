package runner

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// MissingToolchain is a program on Paddock's PATH that a sandbox does not show.
type MissingToolchain struct {
	Program string
	// Dirs are the least that the role's sandbox.filesystem.read must list for it.
	Dirs []string
}

// MissingToolchains returns those of the usual toolchains that a role's jail lacks. If any may be among
// them, it calls output, which runs a command line in that jail.
func MissingToolchains(role roles.Role, output func(args ...string) string) (missing []MissingToolchain) {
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
	const script = `for program; do [ -x "$program" ] || echo "$program"; done`
	for program := range strings.SplitSeq(output(append([]string{"sh", "-c", script, "sh"}, programs...)...), "\n") {
		if slices.Contains(programs, program) {
			missing = append(missing, MissingToolchain{program, slices.Compact([]string{filepath.Dir(program), filepath.Dir(realPath(program))})})
		}
	}
	return missing
}

// realPath follows the links in a path, if it can.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// noteMissingToolchains adds them to the posture's facts. A report may be public, so it does not name the home directory.
func noteMissingToolchains(ctx context.Context, opened *openChild, role roles.Role, result *Result) {
	var names, dirs []string
	home := os.Getenv("HOME")
	for _, missing := range MissingToolchains(role, func(args ...string) string {
		var output strings.Builder
		_, _ = opened.runStep(ctx, args, &output, io.Discard) // A sandbox that has failed fails the next command too.
		return output.String()
	}) {
		names = append(names, filepath.Base(missing.Program))
		for _, dir := range missing.Dirs {
			if home != "/" && subpath.Within(dir, home) {
				dir = "~" + dir[len(home):]
			}
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	if names != nil {
		result.Posture.Facts = append(result.Posture.Facts, sandbox.Fact{
			Name:  "toolchains that the sandbox lacks",
			Value: strings.Join(names, ", ") + "; if agents need them, add " + strings.Join(dirs, ", ") + " to sandbox.filesystem.read",
		})
	}
}
