package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/agent"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/sandbox"
)

// Setup is what makes a session's clone ready for its agent.
type Setup struct {
	Mirror *workspace.Mirror
	Clone  workspace.Clone
	// Log gets the output of every step, without real secrets.
	Log io.Writer
	// Ready, if not nil, is called once every step has ended and before the agent starts, to
	// save the clone's cache. That then holds all that the steps downloaded.
	Ready func(ctx context.Context)
}

// preparation is one run of a [Setup].
type preparation struct {
	*Setup
	record workspace.Preparation
	tail   agent.Tail
	log    io.Writer
}

// newPreparation returns nil for a job that has nothing to prepare.
func newPreparation(job Job) *preparation {
	if job.Setup == nil {
		return nil
	}
	p := &preparation{Setup: job.Setup, record: workspace.Preparation{Unfinished: true}}
	p.log = &lenientWriter{w: io.MultiWriter(&p.tail, &lenientWriter{w: job.Setup.Log})}
	return p
}

func (p *preparation) result() workspace.Preparation {
	if p == nil {
		return workspace.Preparation{}
	}
	p.record.Log = p.tail.String()
	return p.record
}

// step runs do, and records it under a name.
func (e *enclosure) step(name string, do func(log io.Writer) error) error {
	p := e.preparation
	name = e.secrets.Redact(name)
	fmt.Fprintln(p.log, "$", name)
	began := time.Now()
	err := do(p.log)
	step := workspace.Step{Name: name, Duration: time.Since(began)}
	if err != nil {
		step.Failure = e.secrets.Redact(err.Error())
	}
	p.record.Steps = append(p.record.Steps, step)
	return err
}

// redacting runs commands in the enclosure's open sandbox. Each stream is redacted on its own.
func (e *enclosure) redacting(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
	out, complaints := e.secrets.Writer(stdout), e.secrets.Writer(stderr)
	defer complaints.Close()
	defer out.Close()
	exit, err := e.sandbox.Run(ctx, sandbox.Cmd{Args: args, Stdout: out, Stderr: complaints})
	if err == nil && exit.OutOfMemory {
		err = errors.New("the sandbox ran out of memory; raise the role's sandbox.limits.memory")
	}
	return exit.Code, err
}

// complete fetches submodules and Git LFS files. It has a sandbox of its own, since the agent's may
// have no git, and is built from paths that may lie in a submodule.
func (e *enclosure) complete(ctx context.Context) error {
	p := e.preparation
	if p == nil || e.job.Needs == (workspace.Needs{}) {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, e.job.Role.Timeout)
	defer stop()
	return e.step("fetch "+e.job.Needs.String(), func(log io.Writer) error {
		fetcher, err := e.newFetcher()
		if err != nil {
			return err
		}
		if err = fetcher.open(ctx, sandbox.Cmd{Args: []string{"git"}}, nil); err == nil {
			err = workspace.Complete(ctx, p.Clone, p.Ready != nil, fetcher.redacting, log)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("fetching %s took more than %s; raise the role's timeout", e.job.Needs, e.job.Role.Timeout)
		}
		if closeErr := fetcher.close(); closeErr != nil {
			return closeErr
		}
		return err
	})
}

// newFetcher returns an enclosure for git alone, with the role's hosts and none of its credentials
// or variables. It cannot push.
func (e *enclosure) newFetcher() (*enclosure, error) {
	job, readOnly := e.job, *e.job.GitHub
	readOnly.CheckPush = nil
	job.TempDir, job.GitHub = e.dir, &readOnly
	job.Role.Credentials, job.Role.Env, job.Role.Shell = nil, nil, ""
	runner := New(e.config)
	spec := runner.spec(job).Offline()
	if layout, _ := spec.Layout(); layout.Placeholders { // newEnclosure reports an unknown mode
		spec.Network = e.spec.Network
		spec.Network.Direct = false
	}
	spec.Filesystem = sandbox.Filesystem{} // A mask where a submodule belongs would stop its checkout.
	fetcher, err := runner.newEnclosure(job, spec)
	if err == nil {
		fetcher.secrets, fetcher.log = e.secrets, e.log
	}
	return fetcher, err
}

// setUp runs the role's commands in the open sandbox, and returns what the agent should know of it all.
func (e *enclosure) setUp(ctx context.Context) (briefing string, err error) {
	p := e.preparation
	if p == nil {
		return "", nil
	}
	for _, command := range e.job.Role.Setup {
		err := e.step(command, func(log io.Writer) error {
			code, err := e.redacting(ctx, []string{"sh", "-ec", command}, log, log)
			if err == nil && code != 0 {
				err = fmt.Errorf("exit status %d", code)
			}
			return err
		})
		if err != nil {
			return "", fmt.Errorf("the setup command %.100q failed, so the agent did not start: %w", e.secrets.Redact(command), err)
		}
	}
	// A file that was committed whole where a pointer belongs looks changed, too.
	if len(e.job.Role.Setup) > 0 || e.job.Needs.LFS {
		if p.record.LeftOut, err = p.Mirror.Settle(ctx, p.Clone, e.runGit); err != nil {
			return "", err
		}
	}
	if p.Ready != nil {
		p.Ready(ctx)
	}
	p.record.Unfinished = false
	return e.briefing(), nil
}

// runGit runs one of Paddock's scripts in the agent's sandbox or, if that cannot run git, beside it.
func (e *enclosure) runGit(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
	if !e.layout.Brokered && e.spec.Enforcer == "" {
		return e.redacting(ctx, args, stdout, stderr)
	}
	out, complaints := e.secrets.Writer(stdout), e.secrets.Writer(stderr)
	defer complaints.Close()
	defer out.Close()
	exit, err := New(e.config).RunOffline(ctx, e.job, sandbox.Cmd{Args: args, Stdout: out, Stderr: complaints})
	return exit.Code, err
}

// briefing quotes no output and no path, which the repository's code chose.
func (e *enclosure) briefing() string {
	record, needs := e.preparation.record, e.job.Needs
	var notes []string
	add := func(applies bool, note string) {
		if applies {
			notes = append(notes, "- "+note+"\n")
		}
	}
	add(len(e.job.Role.Setup) > 0, "The role's set-up commands have run.")
	add(len(record.LeftOut) > 0, "What set-up created is ignored through .git/info/exclude; `git add -f` a file there if it belongs in your work. "+
		"Tracked files that it changed are marked assume-unchanged, and are published only if you change them again.")
	add(needs.Submodules, "Changes inside a submodule cannot be published.")
	add(slices.ContainsFunc(record.Steps, workspace.Step.Failed), "A submodule could not be fetched.")
	add(needs.LFS, "New Git LFS files are uploaded when you finish. Until then, commits that have them cannot be pushed.")
	if notes == nil {
		return ""
	}
	return "\n# The workspace\n\n" + strings.Join(notes, "")
}

// setCaches points the usual tools at the clone's cache.
func (e *enclosure) setCaches(env variables) {
	if e.preparation == nil || len(e.job.Role.Setup) == 0 {
		return
	}
	dir := filepath.Join(e.job.Dir, workspace.CacheDir)
	env.set(dir, "PADDOCK_CACHE", "XDG_CACHE_HOME")
	for name, sub := range map[string]string{
		"GOMODCACHE": "go-mod", "npm_config_cache": "npm", "YARN_GLOBAL_FOLDER": "yarn-berry", "CARGO_HOME": "cargo", "GRADLE_USER_HOME": "gradle",
	} {
		env[name] = filepath.Join(dir, sub)
	}
	// Or every session would have something new to save.
	env["npm_config_logs_dir"] = filepath.Join(e.layout.Temp, "npm-logs")
}

// lfsProgram names git-lfs to a sandbox that shows only the host's programs that it is told of.
func (e *enclosure) lfsProgram() []string {
	if e.job.Needs == (workspace.Needs{}) || e.layout.Brokered || e.spec.Image != "" || e.spec.Build != nil {
		return nil
	}
	return []string{"git-lfs"}
}
