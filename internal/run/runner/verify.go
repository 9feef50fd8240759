package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	// keptOutput bounds, in bytes, the end of a command's output that is returned.
	keptOutput = 1 << 20
	// maxOutput is how much a command may print before it is taken for a runaway.
	maxOutput = 64 << 20
)

var errFlood = fmt.Errorf("stopped after it had printed %d MiB", maxOutput>>20)

// Verified is how a role's verify commands went.
type Verified struct {
	// Commands has one for each that ran, or else the part of set-up that failed.
	Commands  []Command
	Decisions policy.Summary
}

// Command is one run of a command. It holds no real secret.
type Command struct {
	workspace.Step
	Setup, TimedOut bool
	// Output is the end of both streams, after an ellipsis if there was more.
	Output string
}

// Verify starts the role's services, and runs its set-up and then each of its verify commands, all within its
// timeout. The sandbox has no tools and no model's key. What the workspace's code can make fail is no error.
func (r *Runner) Verify(ctx context.Context, job Job) (result Verified, err error) {
	job.Role.Credentials, job.Role.MCP = r.withoutModelKeys(job.Role), nil
	job.Role.Sandbox.Enforcer = "" // Claude Code's own sandbox confines nothing that Paddock starts.
	l, err := r.newLauncher(job)
	if err != nil {
		return result, err
	}
	defer func() { result.Decisions = l.close(ctx) }()
	setup := newPreparation(l)
	if err := setup.fetch(ctx); err != nil {
		return result, err
	}
	opened, err := l.open(ctx, mainChild(l, "sh", setup.cacheEnv()))
	if err != nil {
		return result, err
	}
	defer opened.close(ctx)

	timed, err := opened.begin(ctx, l)
	if err != nil {
		result.Commands = []Command{{Step: workspace.Step{Name: "services", Failure: "not ready"}, Setup: true, TimedOut: timed.Err() != nil, Output: err.Error()}}
		return result, ctx.Err()
	}
	if _, err := setup.finish(timed, opened); err != nil {
		done := setup.result()
		last := len(done.Steps) - 1
		if last < 0 || !done.Steps[last].Failed() {
			return result, err
		}
		failed := Command{Step: done.Steps[last], Setup: true, Output: done.Log}
		if failed.TimedOut = timedOut(timed, err); failed.TimedOut {
			failed.Failure = stoppedAfter(job.Role)
		}
		result.Commands = []Command{failed}
		return result, ctx.Err()
	}
	result.Commands, err = verification{launcher: l, opened: opened}.run(timed)
	return result, err
}

// verification runs the verify commands in a checkout that has been set up.
type verification struct {
	launcher *launcher
	opened   *openChild
}

func (v verification) run(ctx context.Context) (commands []Command, _ error) {
	texts := v.launcher.job.Role.Verify
	var rewritten []string
	// The commands before this one began on the checkout's own files.
	firstAltered := len(texts)
	// A failure stops nothing, since one that the base has too could hide a later one that it has not.
	for i, text := range texts {
		if i > 0 && len(rewritten) == 0 {
			var err error
			if rewritten, err = v.rewritten(ctx, false); err != nil {
				return commands, err
			} else if len(rewritten) > 0 {
				firstAltered = i
			}
		}
		command, goOn, err := runCommand(ctx, v.opened, v.launcher.job, text)
		if commands = append(commands, command); !goOn {
			return commands, err
		}
	}
	// A command must pass both ways: "git diff --exit-code" looks for the rewriting, and a test may rely on it.
	for i := firstAltered; i < len(texts); i++ {
		if commands[i].Failed() {
			continue
		}
		if _, err := v.rewritten(ctx, true); err != nil {
			return commands, err
		}
		again, goOn, err := runCommand(ctx, v.opened, v.launcher.job, texts[i])
		if again.Failed() {
			again.Output += fmt.Sprintf("\nIt passed only after an earlier command had rewritten %q. Commit that change, or move that command to setup.", rewritten)
			commands[i] = again
		}
		if !goOn {
			return commands, err
		}
	}
	return commands, nil
}

// rewritten is [workspace.Mirror.Rewritten]. If the time is up, it leaves that to the next command to report.
func (v verification) rewritten(ctx context.Context, putBack bool) (paths []string, _ error) {
	setup := v.launcher.job.Agent.Setup
	if setup == nil {
		return nil, nil
	}
	err := v.launcher.withGit(ctx, v.opened, func(run workspace.RunFunc) (err error) {
		paths, err = setup.Mirror.Rewritten(ctx, setup.Clone, putBack, run)
		return err
	})
	if timedOut(ctx, err) {
		return nil, nil
	}
	return paths, err
}

func stoppedAfter(role roles.Role) string { return "stopped after " + role.Timeout.String() }

// runCommand also reports whether the sandbox can run another.
func runCommand(ctx context.Context, opened *openChild, job Job, text string) (_ Command, goOn bool, _ error) {
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	output := &floodGuard{Buffer: tail.Buffer{Limit: keptOutput}, stop: stop}
	both := &lenientWriter{w: output}
	began := time.Now()
	code, err := opened.exitCode(running, sandbox.Cmd{Args: []string{"sh", "-ec", text}, Path: job.Role.Path, Stdout: both, Stderr: both})
	command := Command{Step: workspace.Step{Name: job.Secrets.Redact(text), Duration: time.Since(began)}, Output: output.String()}
	limit, limited := errors.AsType[*sandbox.LimitError](err)
	switch {
	case errors.Is(context.Cause(running), errFlood):
		command.Failure = errFlood.Error()
	case timedOut(ctx, err):
		command.Failure, command.TimedOut = stoppedAfter(job.Role), true
	case limited && limit.Limit != sandbox.LimitReserve, errors.Is(err, errOutOfMemory):
		command.Failure = job.Secrets.Redact(err.Error())
	case err != nil:
		return command, false, err
	case code != 0:
		command.Failure = fmt.Sprintf("exit status %d", code)
	}
	// Tests may skip themselves when their server has gone.
	if ended := opened.endedServices(ctx); ended != nil && command.Failure == "" {
		command.Failure, command.Output = "a service ended while it ran", command.Output+"\n"+ended.Error()
	}
	return command, !limited && !command.TimedOut, nil
}

// floodGuard keeps the end of a command's output, and stops a command that prints too much.
type floodGuard struct {
	tail.Buffer
	written int
	stop    context.CancelCauseFunc
}

func (g *floodGuard) Write(p []byte) (int, error) {
	if g.written += len(p); g.written > maxOutput {
		g.stop(errFlood)
	}
	return g.Buffer.Write(p)
}

// withoutModelKeys returns the role's other credentials. If none is known to be a model's key then any may
// be, so only those are left whose hosts the role allows for their own sake, as it does a registry.
func (r *Runner) withoutModelKeys(role roles.Role) []string {
	others := slices.DeleteFunc(slices.Clone(role.Credentials), func(name string) bool { return r.settings.CredentialAPI(name) != "" })
	if len(others) < len(role.Credentials) {
		return others
	}
	allowed := roles.Ceiling{Hosts: role.Sandbox.Network.Allow}
	return slices.DeleteFunc(others, func(name string) bool {
		return slices.ContainsFunc(r.settings.CredentialHosts(name), func(host string) bool { return !allowed.AllowsHost(host) })
	})
}
