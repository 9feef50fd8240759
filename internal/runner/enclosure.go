package runner

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/gateway"
	"github.com/paddock-app/paddock/internal/policy"
	"github.com/paddock-app/paddock/internal/purge"
	"github.com/paddock-app/paddock/internal/secret"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// The entries of an enclosure's directory.
const (
	scratchName = "scratch"
	filesName   = "files" // what the sandbox may read
	socketName  = "socket"
)

// enclosure is a sandbox with everything that is built around it for one job.
type enclosure struct {
	config  *config.Config
	job     Job
	dir     string
	spec    sandbox.Spec
	layout  sandbox.Layout
	secrets *secret.Set
	log     *policy.Log
	writes  *gateway.Writes
	// policy and credentials are set by connect. A stdio server's enclosure is given the agent's policy.
	policy      *policy.Policy
	credentials []gateway.Credential
	// endpoint and skills are set by furnish.
	endpoint *endpoint
	skills   []roles.PinnedSkill
	// preparation is nil unless an agent has a workspace to be made ready.
	preparation *preparation

	gateway *gateway.Gateway // nil in a mode that has none
	sandbox *sandbox.Sandbox // nil until it has opened
	// brokerage is nil unless the mode's shell and Python need a broker.
	brokerage *brokerage
}

// spec returns the part of a job's Spec that needs nothing to be created.
func (r *Runner) spec(job Job) sandbox.Spec {
	spec := job.Role.Sandbox.Spec()
	spec.Workspace, spec.Throwaway = job.Dir, job.Throwaway
	spec.Borrowed, spec.Engine = slices.Clone(job.Borrowed), r.config.Engine()
	spec.Hidden = append(r.config.HiddenPaths(), defaultTempDir())
	for _, name := range job.Role.Credentials {
		spec.Credentials = append(spec.Credentials, sandbox.Credential{Name: name, Hosts: r.config.Credentials[name].Hosts})
	}
	if layout, _ := spec.Layout(); layout.Brokered { // newEnclosure reports an unknown mode
		spec.Programs = append(spec.Programs, job.Role.Servers()...)
	}
	if job.GitHub != nil {
		spec.Credentials = append(spec.Credentials, sandbox.Credential{Name: tokenVariable, Hosts: gitHubHosts(r.config.GitHub)})
	}
	return spec
}

// newEnclosure makes the job's directory. The caller must call close.
func (r *Runner) newEnclosure(job Job, spec sandbox.Spec) (*enclosure, error) {
	if err := r.chooseBuild(job, &spec); err != nil {
		return nil, err
	}
	dir, err := makePrivateDir(job.TempDir)
	if err != nil {
		return nil, err
	}
	e := &enclosure{config: r.config, job: job, dir: dir, spec: spec, secrets: job.Secrets, log: policy.NewLog(job.Decisions), writes: gateway.NewWrites()}
	if e.secrets == nil {
		e.secrets = secret.NewSet()
	}
	e.spec.Scratch = filepath.Join(dir, scratchName)
	if err = os.Mkdir(e.spec.Scratch, 0o700); err == nil {
		e.layout, err = e.spec.Layout()
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

// furnish is newEnclosure for a job's own command, which gets an MCP endpoint and the role's skills.
func (r *Runner) furnish(ctx context.Context, job Job) (*enclosure, error) {
	e, err := r.newEnclosure(job, r.spec(job))
	if err != nil {
		return nil, err
	}
	if err = e.placeEndpoint(ctx); err == nil {
		err = e.lendSkills(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

// run opens the sandbox, probes it, runs cmd there and stops the enclosure.
func (e *enclosure) run(ctx context.Context, cmd sandbox.Cmd, agentEnv []string) (result Result, err error) {
	defer func() {
		err = errors.Join(err, e.stop())
		result.Decisions, result.Setup = e.log.Summary(), e.preparation.result()
	}()
	if err := e.complete(ctx); err != nil && !errors.Is(err, workspace.ErrSubmodule) {
		return result, err
	}
	if err := e.open(ctx, cmd, agentEnv); err != nil {
		return result, err
	}
	result.Posture, result.Skills = withServers(withTelemetry(e.sandbox.Posture(), e.config.Telemetry), e.job.Role), e.skills
	if result.Probes, err = e.probe(ctx); err != nil {
		return result, err
	}
	if err := e.serveEndpoint(ctx); err != nil {
		return result, err
	}

	ctx, cancel := context.WithTimeoutCause(ctx, e.job.Role.Timeout, errTimedOut)
	defer cancel()
	briefing, err := e.setUp(ctx)
	if briefing != "" {
		cmd.Stdin = io.MultiReader(cmd.Stdin, strings.NewReader(briefing))
	}
	if err == nil && e.job.BeforeAgent != nil {
		err = e.job.BeforeAgent(ctx)
	}
	if err == nil {
		result.Exit, err = e.sandbox.Run(ctx, cmd)
		result.AgentStarted = !errors.Is(err, exec.ErrNotFound)
	}
	if err != nil && errors.Is(context.Cause(ctx), errTimedOut) {
		result.TimedOut, err = true, nil
	}
	return result, err
}

func (e *enclosure) open(ctx context.Context, cmd sandbox.Cmd, agentEnv []string) error {
	access, err := e.connect(ctx)
	if err != nil {
		return err
	}
	if e.spec.Env, err = e.environment(agentEnv, access); err != nil {
		return err
	}
	e.spec.Commands = append([]string{cmd.Args[0]}, e.lfsProgram()...)
	if shell := e.job.Role.Shell; shell != "" {
		e.spec.Commands = append(e.spec.Commands, shell)
	}
	// A session's work is bundled in the same image, and it is too late to find out then.
	if e.job.Throwaway && (e.spec.Image != "" || e.spec.Build != nil) {
		e.spec.Commands = append(e.spec.Commands, "git", "sh")
	}
	if e.sandbox, err = sandbox.Open(ctx, e.spec); err == nil && e.brokerage != nil {
		e.brokerage.start(e.spec, e.sandbox)
	}
	return err
}

func (e *enclosure) probe(ctx context.Context) ([]sandbox.Probe, error) {
	defer e.log.BeginProbes()()
	return e.sandbox.Probe(ctx, func(data []byte) bool {
		found, err := e.secrets.Scan(bytes.NewReader(data))
		return found || err != nil
	})
}

// stop ends every process of the job, and then its connections.
func (e *enclosure) stop() error {
	var errs []error
	if e.sandbox != nil {
		errs = append(errs, e.sandbox.Close())
	}
	if e.endpoint != nil {
		errs = append(errs, e.endpoint.close())
	}
	if e.brokerage != nil {
		errs = append(errs, e.brokerage.close())
	}
	if e.gateway != nil {
		errs = append(errs, e.gateway.Close())
	}
	e.sandbox, e.endpoint, e.brokerage, e.gateway = nil, nil, nil, nil
	return errors.Join(errs...)
}

// close stops the job and removes its files.
func (e *enclosure) close() error {
	return errors.Join(e.stop(), purge.Tree(e.dir))
}
