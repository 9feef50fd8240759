package runner

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/sandbox"
)

// mainName is the name of the child in which a job's own command runs.
const mainName = "main"

// mainChild is the role's sandbox, for program. The role's variables override the defaults.
func mainChild(l *launcher, program string, defaults variables) child {
	role, spec := l.job.Role, l.spec
	spec.Commands = append(lfsProgram(l.job, spec), program)
	spec.Commands = append(spec.Commands, servicePrograms(role)...)
	env := variables{}
	maps.Copy(env, defaults)
	if role.Shell != "" {
		env["SHELL"] = role.Shell
		spec.Commands = append(spec.Commands, role.Shell)
	}
	maps.Copy(env, role.Env)
	if l.job.Workspace.Throwaway && spec.Mode.TakesImage() { // A session's image must have these.
		spec.Commands = append(spec.Commands, "git", "sh")
	}
	if cli, _ := agent.LookupCLI(role.Agent.Kind); cli.Program == program && spec.Mode.TakesImage() {
		spec.Agent = program
		if len(cli.Shells) > 0 && !slices.Contains(cli.Shells, filepath.Base(role.Shell)) {
			spec.Commands = append(spec.Commands, cli.Shells[0])
		}
	}
	return child{name: mainName, spec: spec, env: env, access: &access{credentials: role.Credentials, push: true}}
}

// agentChild is [mainChild] for an agent.
func agentChild(ctx context.Context, l *launcher, descriptor agent.Descriptor, process agent.Agent, defaults variables) child {
	defaults.parse(process.Env())
	c := mainChild(l, process.Args()[0], defaults)
	c.spec.Commands = append(c.spec.Commands, bundlingTools(ctx, l)...)
	c.spec.Watched = descriptor.Paths.Usage
	return c
}

// serverChild is for the nth MCP server. It is held to the agent's policy, and cannot push.
func serverChild(l *launcher, n int, program string, shared *policy.Policy) child {
	role, spec := l.job.Role, l.spec
	spec.Enforcer = "" // Claude Code's own sandbox confines nothing that Paddock starts.
	spec.Commands = append(lfsProgram(l.job, spec), program)
	return child{name: "server" + strconv.Itoa(n), spec: spec, env: role.Env, access: &access{credentials: role.Credentials, policy: shared}}
}

// fetcherChild is for git alone, with the role's hosts and none of its credentials or variables. It cannot push.
func fetcherChild(l *launcher) child {
	spec := l.spec.Offline()
	if layout, _ := spec.Layout(); layout.Placeholders {
		spec.Network = l.spec.Network
		spec.Network.Direct = false
	}
	spec.Filesystem = sandbox.Filesystem{} // A mask where a submodule belongs would stop its checkout.
	spec.Commands = append(lfsProgram(l.job, spec), "git")
	return child{name: "fetcher", spec: spec, access: &access{}}
}

// openOffline opens a child for program and git that has no network. In place of a container it tries
// a jail first: an image may have been removed, may lack the tools, and may be the repository's to choose.
func openOffline(ctx context.Context, l *launcher, program string) (*openChild, error) {
	open := func(spec sandbox.Spec) (*openChild, error) {
		spec.Commands = append(lfsProgram(l.job, spec), program, "git")
		l.offline++
		return l.open(ctx, child{name: "offline" + strconv.Itoa(l.offline), spec: spec})
	}
	spec := l.spec.Offline()
	if spec.Mode.TakesImage() && hostHasGit(l.job) {
		if jail, err := spec.InJail(); err == nil {
			if opened, err := open(jail); err == nil {
				return opened, nil
			}
		}
	}
	return open(spec)
}

// runsGit reports whether Paddock's own git can run in the child, and would be confined as the agent is.
func (c *openChild) runsGit() bool { return c.broker == nil && c.spec.Enforcer == "" }

// withGit gives do a way to run git in the workspace: in the open child if it can, and otherwise beside it.
func (l *launcher) withGit(ctx context.Context, opened *openChild, do func(workspace.RunFunc) error) (err error) {
	if !opened.runsGit() {
		if opened, err = openOffline(ctx, l, "sh"); err != nil {
			return err
		}
		defer opened.close(ctx)
	}
	return do(opened.runStep)
}

// bundlingTools returns the programs that the image must have for the job's work to be bundled, which
// are none if a jail can do that. Once the agent has run it is too late to find out.
func bundlingTools(ctx context.Context, l *launcher) []string {
	if !l.job.Workspace.Throwaway || !l.spec.Mode.TakesImage() ||
		hostHasGit(l.job) && slices.Contains(sandbox.UsableModes(ctx, l.dir), sandbox.Claude) {
		return nil
	}
	return []string{"chmod", "cp", "find", "wc"}
}

// hostHasGit reports whether the host has git and, for a workspace that uses it, Git LFS.
func hostHasGit(job Job) bool {
	_, noGit := exec.LookPath("git")
	_, noLFS := exec.LookPath("git-lfs")
	_, unused := os.Lstat(filepath.Join(job.Workspace.Dir, ".git", "lfs"))
	return noGit == nil && (noLFS == nil || !job.Workspace.Needs.LFS && errors.Is(unused, fs.ErrNotExist))
}

// lfsProgram names git-lfs to a sandbox that shows only the host's programs that it is told of.
func lfsProgram(job Job, spec sandbox.Spec) []string {
	if job.Workspace.Needs == (workspace.Needs{}) || spec.Mode == sandbox.Box || spec.Mode.TakesImage() {
		return nil
	}
	return []string{"git-lfs"}
}
