package runner

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/box"
	"github.com/paddock-app/paddock/sandbox"
)

var errOutOfMemory = errors.New("the sandbox ran out of memory; raise the role's sandbox.limits.memory")

// launcher opens the sandboxes of one job. They share its directory, its secrets, its log of decisions
// and its count of writes to GitHub.
type launcher struct {
	settings Settings
	// job always has Secrets and a Meter.
	job Job
	// spec is the role's sandbox, from which each child's is derived. layout is that of the main child.
	spec      sandbox.Spec
	layout    sandbox.Layout
	dir       string
	decisions *policy.Log
	writes    *gateway.Writes
	// offline counts the children that have been opened without a network.
	offline int
	// cleanup is run once the children are closed.
	cleanup cleanup
}

// child describes a sandbox for a launcher to open.
type child struct {
	// name is that of its directory, and is used once in a job.
	name string
	// spec lacks what the launcher makes: Scratch, Env, Socket and Broker.
	spec sandbox.Spec
	// access is nil for a child that has no network and no credentials.
	access *access
	// env is for a child with access. It overrides Paddock's defaults, but not the credentials or the job's facts.
	env variables
}

// show lets the child read a directory of the job's, which it cannot change.
func (c *child) show(dir string) {
	c.spec.ReadOnlyMounts = slices.Concat(c.spec.ReadOnlyMounts, []string{dir})
}

// openChild is a child's open sandbox. The caller must close it.
type openChild struct {
	*sandbox.Sandbox
	spec    sandbox.Spec
	secrets *secret.Set
	// network is zero for a child without access, and broker is nil unless its mode has one.
	network network
	broker  *box.Broker
	// services end before the sandbox does.
	services []*service
	// cleanup is run once the sandbox's processes have ended.
	cleanup cleanup
}

// newLauncher makes the job's directory. The caller must call close.
func (r *Runner) newLauncher(job Job) (*launcher, error) {
	spec := r.spec(job)
	if err := r.chooseBuild(job, &spec); err != nil {
		return nil, err
	}
	if _, err := spec.Layout(); err != nil {
		return nil, err
	}
	dir, err := makeJobDir(job.Workspace.TempDir)
	if err != nil {
		return nil, err
	}
	job.Secrets, job.Meter = cmp.Or(job.Secrets, secret.NewSet()), cmp.Or(job.Meter, meter.New(nil, nil))
	spec.Scratch = scratchDir(dir, mainName)
	layout, _ := spec.Layout() // The mode is known to exist.
	if layout.Placeholders {
		job.Agent.Budget = agent.Budget{} // The meter holds the budgets.
	}
	return &launcher{
		settings: r.settings, job: job, spec: spec, layout: layout, dir: dir,
		decisions: policy.NewLog(job.Decisions).Masking(job.Secrets.Redact), writes: cmp.Or(job.Writes, gateway.NewWrites(0, 0)),
	}, nil
}

func scratchDir(jobDir, child string) string { return filepath.Join(jobDir, child, "scratch") }

// open starts the child's sandbox, and whatever serves it from outside.
func (l *launcher) open(ctx context.Context, c child) (_ *openChild, err error) {
	var undo cleanup
	defer func() {
		if err != nil {
			undo.run(ctx)
		}
	}()
	spec, dir := c.spec, filepath.Join(l.dir, c.name)
	spec.Scratch = scratchDir(l.dir, c.name)
	if err := errors.Join(os.MkdirAll(spec.Scratch, 0o700), makeReadableDir(filesDir(dir))); err != nil {
		return nil, err
	}
	layout, err := spec.Layout()
	if err != nil {
		return nil, err
	}
	var egress network
	env := baseEnv(layout, l.job.GitHub)
	if c.access != nil {
		spec = withAccessPaths(spec, layout, dir, l.job.Workspace.ReadOnlyMounts)
		if egress, err = connect(l, spec, layout, *c.access, &undo); err != nil {
			return nil, err
		}
		if env, err = onlineEnv(ctx, l, layout, egress, filesDir(dir), c.env); err != nil {
			return nil, err
		}
	}
	// Java's roots are written while the sandbox opens, so that nobody waits for them.
	var javaRoots errgroup.Group
	if egress.gateway != nil {
		javaRoots.Go(func() error { return writeJavaRoots(filesDir(dir)) })
		undo.add(javaRoots.Wait)
	}
	if spec.Build != nil && spec.Engine.BuildNetwork == "" {
		var afterBuild cleanup
		defer afterBuild.run(ctx)
		if spec.BuildGateway, err = l.openBuildGateway(filepath.Join(dir, "build"), &afterBuild); err != nil {
			return nil, err
		}
	}
	spec.Env = env.list()
	opened, err := sandbox.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	if err := javaRoots.Wait(); err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	var broker *box.Broker
	if egress.broker != nil {
		egress.broker.Spec, egress.broker.Jails = spec, opened
		broker = box.Start(*egress.broker)
		undo.add(broker.Close)
	}
	return &openChild{Sandbox: opened, spec: spec, secrets: l.job.Secrets, network: egress, broker: broker, cleanup: undo}, nil
}

// probe tests a child's confinement. It must come before anything else runs there.
func (l *launcher) probe(ctx context.Context, c *openChild) ([]sandbox.Probe, error) {
	defer l.decisions.BeginProbes()()
	probes, err := c.Probe(ctx, func(data []byte) bool {
		found, err := l.job.Secrets.Scan(bytes.NewReader(data))
		return found || err != nil
	})
	if err != nil || c.broker == nil {
		return probes, err
	}
	shell, err := c.broker.Probe(ctx)
	return append(probes, shell...), err
}

// close removes the job's files once its children are closed, and returns what was decided about them.
func (l *launcher) close(ctx context.Context) policy.Summary {
	l.cleanup.run(ctx)
	logCleanupError(ctx, removeJobDir(l.dir))
	l.decisions.Flush()
	return l.decisions.Summary()
}

// runRedacted keeps real secrets out of cmd's output. Each stream is redacted on its own, or the other
// could land in the middle of a secret.
func (c *openChild) runRedacted(ctx context.Context, cmd sandbox.Cmd) (sandbox.Exit, error) {
	stdout, stderr := c.secrets.Writer(cmd.Stdout), c.secrets.Writer(cmd.Stderr)
	defer stderr.Close()
	defer stdout.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	return c.Run(ctx, cmd)
}

// exitCode is [openChild.runRedacted], and takes a lack of memory as an error.
func (c *openChild) exitCode(ctx context.Context, cmd sandbox.Cmd) (int, error) {
	exit, err := c.runRedacted(ctx, cmd)
	if err == nil && exit.OutOfMemory {
		err = errOutOfMemory
	}
	return exit.Code, err
}

// runStep is [openChild.exitCode] as a [workspace.RunFunc].
func (c *openChild) runStep(ctx context.Context, args []string, stdout, stderr io.Writer) (int, error) {
	return c.exitCode(ctx, sandbox.Cmd{Args: args, Stdout: stdout, Stderr: stderr})
}

// close ends the child's processes, and then its connections.
func (c *openChild) close(ctx context.Context) {
	for _, s := range c.services {
		s.stop(ctx)
	}
	logCleanupError(ctx, c.Close())
	c.cleanup.run(ctx)
}

// cleanup releases things in the reverse of the order in which they were taken.
type cleanup []func() error

func (c *cleanup) add(release func() error) { *c = append(*c, release) }

func (c *cleanup) run(ctx context.Context) {
	for _, release := range slices.Backward(*c) {
		logCleanupError(ctx, release())
	}
}

// logCleanupError only logs, because a failed cleanup must not change a job's result.
func logCleanupError(ctx context.Context, err error) {
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("a sandbox was not fully cleaned up")
	}
}
