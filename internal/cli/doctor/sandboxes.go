package doctor

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// trialTime bounds the command of a trial, but not the pull of its image.
const trialTime = 2 * time.Minute

// checkSandboxes opens each role's sandbox, which runs its probes, and starts the role's agent there.
func checkSandboxes(ctx context.Context, cfg *config.Config, used []usedRole) []Finding {
	var modes, agents byRole
	noOverlay := sync.OnceValue(func() error { return tryOverlay(ctx, cfg) })
	for _, role := range used {
		mode, program := tryRole(ctx, role)
		modes.add(role.Name, mode...)
		agents.add(role.Name, append(program, checkImageGit(ctx, role)...)...)
		modes.add(role.Name, checkOverlay(role, noOverlay)...)
		agents.add(role.Name, checkToolchains(ctx, role)...)
	}
	if len(used) == 0 {
		return []Finding{warn("roles", "the operator's file has none").fix("add one, or turn the stock roles on again (docs/role-authors/roles.md)")}
	}
	var offered []sandbox.Mode
	for _, ceiling := range cfg.Ceilings() {
		offered = append(offered, ceiling.Modes...)
	}
	slices.Sort(offered)
	for _, mode := range slices.Compact(offered) {
		if slices.ContainsFunc(used, func(r usedRole) bool { return r.Sandbox.Mode == mode }) {
			continue
		}
		for _, finding := range tryMode(ctx, usedRole{roles.Role{Name: "doctor", Sandbox: roles.Sandbox{Mode: mode}}, cfg}) {
			if finding.Status == Fail {
				finding.Status, finding.Remedy = Warn, finding.Remedy+"; or take the mode out of ceiling.modes"
			}
			modes.add("repositories' roles", finding)
		}
	}
	return append(modes.list(), agents.list()...)
}

func tryRole(ctx context.Context, role usedRole) (mode, program []Finding) {
	if lacksImage(role.Sandbox) {
		return tryMode(ctx, role), nil
	}
	tool, isCLI := agent.LookupCLI(role.Agent.Kind)
	if !isCLI {
		return tryMode(ctx, role), findCommand(ctx, role)
	}
	result, output, err := trial(ctx, role, tool.Program, "--version")
	switch {
	case err == nil && result.Exit.Code == 0 && !result.TimedOut:
		version := output[strings.LastIndex(output, "\n")+1:]
		return judgeMode(role, result, nil), []Finding{good("agent", "%s runs in the sandbox: %s", tool.Program, version)}
	case err == nil:
		return judgeMode(role, result, nil), []Finding{
			fail("agent", "%s --version fails in the sandbox: %s", tool.Program, cmp.Or(output, "it says nothing")).
				fix("install it again (%s), or add what it cannot read to the role's sandbox.filesystem.read", tool.InstallCommand()),
		}
	case errors.Is(err, exec.ErrNotFound) && role.Sandbox.Image != "" && tool.Installed():
		return tryMode(ctx, role), []Finding{fail("agent", "%s cannot work in the image %s", tool.Program, role.Sandbox.Image).fix("%v", err)}
	case errors.Is(err, exec.ErrNotFound) || role.Sandbox.Image == "" && !tool.Installed():
		program = []Finding{notInstalled(role, tool.Program, tool.InstallCommand())}
		if role.Sandbox.Enforcer != "" {
			return nil, program // The missing program is the sandbox too.
		}
		return tryMode(ctx, role), program
	default:
		return judgeMode(role, result, err), nil
	}
}

// findCommand looks for a command agent without running it. One that lies in the repository is out of reach.
func findCommand(ctx context.Context, role usedRole) []Finding {
	program := role.Agent.Command[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		return nil
	}
	_, err := exec.LookPath(program)
	found := err == nil
	if role.Sandbox.Image != "" {
		result, _, err := trial(ctx, role, "sh", "-c", `command -v "$0"`, program)
		if err != nil {
			return nil // The mode's check has the error.
		}
		found = result.Exit.Code == 0
	}
	if !found {
		return []Finding{notInstalled(role, program, "install it")}
	}
	return []Finding{good("agent", "%s is installed", program)}
}

func notInstalled(role usedRole, program, how string) Finding {
	if image := role.Sandbox.Image; image != "" {
		return fail("agent", "%s is not in the image %s", program, image).fix("%s in the image, as manifests/agent.Dockerfile does for both CLIs", how)
	}
	return fail("agent", "%s is not on Paddock's PATH", program).fix("%s, or add its directory to the service's PATH", how)
}

// lacksImage reports whether the sandbox takes an image that only a repository can name or describe.
func lacksImage(s roles.Sandbox) bool {
	return s.Image == "" && s.Mode.TakesImage()
}

func tryMode(ctx context.Context, role usedRole) []Finding {
	if !lacksImage(role.Sandbox) {
		result, _, err := trial(ctx, role, "true")
		return judgeMode(role, result, err)
	}
	// No image is this old, so the call tests the engine and removes nothing.
	if _, err := role.config.Engine().Prune(ctx, math.MaxInt64); err != nil {
		return judgeMode(role, runner.Result{}, err)
	}
	return []Finding{good(modeCheck(role), "the engine answers; the image is the repository's, so nothing was probed")}
}

func modeCheck(role usedRole) string { return "mode " + string(role.Sandbox.Mode) }

func judgeMode(role usedRole, result runner.Result, err error) []Finding {
	check := modeCheck(role)
	if errors.Is(err, sandbox.ErrContradicted) {
		return []Finding{fail(check, "%v", err).fix("no session will run in it: use another mode on this machine, and report what the probe did")}
	}
	if err != nil {
		// Each of the sandbox's errors ends in its own remedy.
		return []Finding{fail(check, "the sandbox does not open").fix("%v", err)}
	}
	findings := []Finding{good(check, "the sandbox opens, and its %d probes agree with its posture", len(result.Probes))}
	if layout, _ := role.Sandbox.Spec().Layout(); !layout.Confined { // it opened, so the mode is known
		return append(findings, warn(check, "the agent is not confined, and can read the App's key").
			fix("choose a confining mode unless you trust everyone who can write to an issue (docs/security/modes.md)"))
	}
	for _, row := range result.Posture.Rows {
		if i := slices.IndexFunc(row.NotEnforced, isLimit); i >= 0 {
			remedy := "run the service under systemd with Delegate=yes, as the shipped unit does"
			if role.Sandbox.Mode.TakesImage() {
				remedy = `turn on the control groups of which "docker info" warns, on the engine's host`
			}
			return append(findings, warn(check, "a session is not stopped from %s", row.NotEnforced[i]).fix("%s", remedy))
		}
	}
	return findings
}

func isLimit(entry string) bool { return strings.HasPrefix(entry, "using more than") }

// trial runs a command in the role's sandbox, on an empty workspace and with nothing of the role's
// that needs a secret or the network.
func trial(ctx context.Context, role usedRole, args ...string) (result runner.Result, output string, err error) {
	dir, err := os.MkdirTemp("", "paddock-doctor-")
	if err != nil {
		return result, "", err
	}
	defer func() { err = errors.Join(err, purge.Tree(dir)) }()
	bare := roles.Role{Name: role.Name, Agent: role.Agent, Env: role.Env, Shell: role.Shell, Sandbox: role.Sandbox, Timeout: trialTime}
	var stdout, stderr tail.Buffer
	result, err = runner.New(runner.SettingsFrom(role.config)).Run(ctx, runner.Job{Role: bare, Workspace: runner.Workspace{Dir: dir, Throwaway: true}},
		sandbox.Cmd{Args: args, Stdout: &stdout, Stderr: &stderr})
	return result, strings.TrimSpace(cmp.Or(stdout.String(), stderr.String())), err
}
