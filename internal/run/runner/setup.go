package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/sandbox"
)

// Setup is what makes a session's clone ready for its agent.
type Setup struct {
	Mirror *workspace.Mirror
	Clone  workspace.Clone
	// Log gets the output of every step, without real secrets.
	Log io.Writer
	// Earlier, if not nil, is the set-up that an earlier turn did in this clone. It is not done again, since
	// it could undo the agent's work, or add to it.
	Earlier *workspace.Preparation
	// OnWork says that the clone has an agent's work, which may be what makes a command fail. The agent
	// then starts all the same, so that it can mend that.
	OnWork bool
	// Adopted, if not nil, describes the prepared workspace that the clone was made of. That needs only to be moved.
	Adopted *Prepared
	// Saver may be nil.
	Saver Saver
}

// Prepared is what has been done to a workspace, at a commit.
type Prepared struct {
	Commit  string
	Steps   []workspace.Step
	LeftOut []string
}

// maxSetupLog bounds, in bytes, the end of the log that a result holds.
const maxSetupLog = 32 << 10

// preparation is one run of a job's [Setup]. For a job without one it does nothing.
type preparation struct {
	*Setup
	launcher *launcher
	record   workspace.Preparation
	logTail  tail.Buffer
	log      io.Writer
	// failed is the command that failed on an agent's work, if one did.
	failed string
}

func newPreparation(l *launcher) *preparation {
	p := &preparation{Setup: l.job.Agent.Setup, launcher: l, logTail: tail.Buffer{Limit: maxSetupLog}}
	if p.Setup != nil {
		p.record.Unfinished = true
		p.log = &lenientWriter{w: io.MultiWriter(&p.logTail, &lenientWriter{w: p.Log})}
	}
	return p
}

func (p *preparation) result() workspace.Preparation {
	if p.Setup != nil && p.Earlier != nil {
		return *p.Earlier
	}
	p.record.Log = p.logTail.String()
	return p.record
}

// step runs do, and records it under a name.
func (p *preparation) step(name string, do func() error) error {
	secrets := p.launcher.job.Secrets
	step := workspace.Step{Name: secrets.Redact(name)}
	fmt.Fprintln(p.log, "$", step.Name)
	began := time.Now()
	err := do()
	step.Duration = time.Since(began)
	if err != nil {
		step.Failure = secrets.Redact(err.Error())
	}
	p.record.Steps = append(p.record.Steps, step)
	return err
}

// fetch gets submodules and Git LFS files. It has a sandbox of its own, since the agent's may have no
// git, and is built from paths that may lie in a submodule. A submodule that is missing is no error.
func (p *preparation) fetch(ctx context.Context) error {
	job := p.launcher.job
	if p.Setup == nil || p.Earlier != nil || p.Adopted != nil || job.Workspace.Needs == (workspace.Needs{}) {
		return nil
	}
	ctx, stop := context.WithTimeoutCause(ctx, job.Role.Timeout, errTimedOut)
	defer stop()
	err := p.step("fetch "+job.Workspace.Needs.String(), func() error {
		fetcher, err := p.launcher.open(ctx, fetcherChild(p.launcher))
		if err == nil {
			defer fetcher.close(ctx)
			err = workspace.Complete(ctx, p.Clone, p.Saver != nil, fetcher.runStep, p.log)
		}
		if timedOut(ctx, err) {
			err = fmt.Errorf("fetching %s took more than %s; raise the role's timeout", job.Workspace.Needs, job.Role.Timeout)
		}
		return err
	})
	if errors.Is(err, workspace.ErrSubmodule) {
		return nil
	}
	return err
}

// finish runs the role's commands in the agent's sandbox, and returns what the agent should know of it all.
func (p *preparation) finish(ctx context.Context, opened *openChild) (briefing string, err error) {
	if p.Setup == nil {
		return "", nil
	}
	job := p.launcher.job
	if p.Earlier != nil {
		return earlierSetupBriefing(job.Role.Setup), nil
	}
	if p.Adopted != nil {
		err = p.Mirror.Move(ctx, p.Clone, p.Adopted.Commit, job.Workspace.Lower != "", opened.runStep)
		p.record.Steps, p.record.LeftOut = p.Adopted.Steps, p.Adopted.LeftOut
		fmt.Fprintf(p.log, "Nothing ran: the workspace was prepared at commit %.12s.\n", p.Adopted.Commit)
	} else {
		err = p.setUp(ctx, opened)
	}
	if err != nil {
		return "", err
	}
	p.record.Unfinished = false
	return p.briefing() + p.failureBriefing(), nil
}

// setUp prepares a fresh checkout, and offers it to the Saver.
func (p *preparation) setUp(ctx context.Context, opened *openChild) error {
	tip := p.Clone.Tip()
	outside, err := p.runAndWatch(ctx, opened)
	if err != nil {
		return err
	}
	if p.Saver != nil {
		p.Saver.SetupRan(outside)
	}
	if err := p.launcher.withGit(ctx, opened, func(run workspace.RunFunc) error { return p.settle(ctx, tip, run) }); err != nil {
		return err
	}
	if p.Saver != nil {
		p.Saver.Save(ctx, Prepared{Commit: p.Clone.Start, Steps: p.record.Steps, LeftOut: p.record.LeftOut}, opened.traces())
	}
	return nil
}

// runAndWatch runs the role's commands, and returns the first path that they are seen to leave outside the
// workspace. Their effect counts as transient unless all of it is seen to be in the workspace.
func (p *preparation) runAndWatch(ctx context.Context, opened *openChild) (outside string, _ error) {
	role, layout := p.launcher.job.Role, p.launcher.layout
	p.record.Transient = len(role.Setup) > 0
	// No listing shows what a service holds, nor the home that each program has in box mode.
	if len(role.Setup) == 0 || len(role.Services) > 0 || layout.Brokered {
		return "", p.runCommands(ctx, opened)
	}
	before, err := opened.listOutside(ctx, layout)
	if err != nil {
		return "", err
	}
	if err := p.runCommands(ctx, opened); err != nil || p.failed != "" {
		return "", err
	}
	after, err := opened.listOutside(ctx, layout)
	if err != nil {
		return "", err
	}
	outside = cmp.Or(slices.DeleteFunc(after, func(path string) bool { return slices.Contains(before, path) })...)
	p.record.Transient = outside != ""
	return outside, nil
}

// runCommands stops at the first that fails.
func (p *preparation) runCommands(ctx context.Context, opened *openChild) error {
	job := p.launcher.job
	for _, command := range job.Role.Setup {
		err := p.step(command, func() error {
			code, err := opened.exitCode(ctx, sandbox.Cmd{Args: []string{"sh", "-ec", command}, Path: job.Role.Path, Stdout: p.log, Stderr: p.log})
			if err == nil && code != 0 {
				err = fmt.Errorf("exit status %d", code)
			}
			return err
		})
		if err != nil && p.OnWork && ctx.Err() == nil {
			p.failed = command
			return nil
		}
		if err != nil {
			return fmt.Errorf("the setup command %.100q failed, so the agent did not start: %w", job.Secrets.Redact(command), err)
		}
	}
	return nil
}

// settle excludes set-up's files from the agent's work, and refreshes the index, which has the files' owner as the
// host sees it.
func (p *preparation) settle(ctx context.Context, tip string, run workspace.RunFunc) (err error) {
	// A file that was committed whole where a pointer belongs looks changed, too.
	if job := p.launcher.job; len(job.Role.Setup) == 0 && len(job.Role.Services) == 0 && !job.Workspace.Needs.LFS {
		_ = p.Mirror.Move(ctx, p.Clone, p.Clone.Start, false, run) // Most of git's commands do without.
		return nil
	}
	p.record.LeftOut, err = p.Mirror.Settle(ctx, p.Clone, tip, run)
	return err
}

// briefing quotes no output and no path, which the repository's code chose.
func (p *preparation) briefing() string {
	record, needs := p.record, p.launcher.job.Workspace.Needs
	var notes []string
	add := func(applies bool, note string) {
		if applies {
			notes = append(notes, "- "+note+"\n")
		}
	}
	add(len(p.launcher.job.Role.Setup) > 0 && p.failed == "", "The role's set-up commands have run.")
	add(len(record.LeftOut) > 0, "What set-up created is ignored through .git/info/exclude; `git add -f` a file there if it belongs in your work. "+
		"Tracked files that it changed are marked assume-unchanged, and are published only if you change them again.")
	add(needs.Submodules, "Changes inside a submodule cannot be published.")
	add(needs.Submodules && slices.ContainsFunc(record.Steps[:min(1, len(record.Steps))], workspace.Step.Failed), "A submodule could not be fetched.")
	add(needs.LFS, "New Git LFS files are uploaded when you finish. Until then, commits that have them cannot be pushed.")
	if notes == nil {
		return ""
	}
	return "\n# The workspace\n\n" + strings.Join(notes, "")
}

func (p *preparation) failureBriefing() string {
	if p.failed == "" {
		return ""
	}
	return fmt.Sprintf("\n# Set-up failed\n\nThe set-up command %q failed, perhaps because of the work so far, and those after it did not run. "+
		"Find out why, and run what you need of them: %q\n", p.failed, p.launcher.job.Role.Setup)
}

func earlierSetupBriefing(commands []string) string {
	if len(commands) == 0 {
		return ""
	}
	return fmt.Sprintf("\n# The workspace\n\n- The role's set-up commands ran before an earlier turn. What they left in the clone is still there, "+
		"but the home directory and any services are new. Run again those that you need: %q\n", commands)
}

// cacheEnv points the usual tools at the clone's cache.
func (p *preparation) cacheEnv() variables {
	env, job := variables{}, p.launcher.job
	if p.Setup == nil || len(job.Role.Setup) == 0 {
		return env
	}
	dir := filepath.Join(p.launcher.spec.Inside(), workspace.CacheDir)
	env.set(dir, "PADDOCK_CACHE", "XDG_CACHE_HOME")
	for name, sub := range map[string]string{
		"GOMODCACHE": "go-mod", "npm_config_cache": "npm", "YARN_GLOBAL_FOLDER": "yarn-berry", "CARGO_HOME": "cargo", "GRADLE_USER_HOME": "gradle",
	} {
		env[name] = filepath.Join(dir, sub)
	}
	// Logs in the cache would make it differ, and be saved again, after every session.
	env["npm_config_logs_dir"] = filepath.Join(p.launcher.layout.Temp, "npm-logs")
	return env
}
