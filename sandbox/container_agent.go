package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/docker"
	"github.com/paddock-app/paddock/sandbox/internal/environ"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// Where a container sees the host's agent: a link that is on its PATH, and the files behind that.
const lentBin, lentFiles = "/.paddock/agent/bin", "/.paddock/agent/files"

const versionTimeout = time.Minute

// startWithCommands starts a container that has all of [Spec.Commands], or fails. Only a running
// container can tell whether its image has the agent, so one that lacks it is started again with the host's.
func (s Spec) startWithCommands(ctx context.Context, engine *docker.Engine, config docker.Config) (*docker.Container, []Fact, error) {
	c, err := engine.Start(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	missing, err := s.missingCommands(ctx, c)
	if err == nil && len(missing) == 0 {
		return c, nil, nil
	}
	if err := errors.Join(err, c.Stop()); err != nil {
		return nil, nil, err
	}
	program := s.hostAgent()
	if program != "" {
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == s.Agent })
	}
	if len(missing) > 0 {
		remedy := "add that to the image, as manifests/agent.Dockerfile does"
		if slices.Contains(missing, s.Agent) {
			remedy += ", or install the agent on Paddock's PATH, from where it is lent"
		}
		return nil, nil, fmt.Errorf("%s lacks %s (%w): %s", s.imageName(), list(missing), exec.ErrNotFound, remedy)
	}
	c, err = s.startWithAgent(ctx, engine, config, program)
	return c, []Fact{{"agent", "the host's " + s.Agent + ", read-only, since the image has none"}}, err
}

// missingCommands looks for the programs that must come from the image.
func (s Spec) missingCommands(ctx context.Context, c *docker.Container) ([]string, error) {
	programs := slices.DeleteFunc(slices.Clone(s.Commands), func(name string) bool {
		return strings.Contains(name, "/") && !filepath.IsAbs(name)
	})
	slices.Sort(programs)
	status, err := c.Status(ctx, slices.Compact(programs)...)
	return status.Missing, err
}

func (s Spec) imageName() string {
	if s.Image == "" {
		return "the built image"
	}
	return "the image " + s.Image
}

// hostAgent returns the file that [Spec.Agent] is on the service's PATH, or "". One in the workspace does not count.
func (s Spec) hostAgent() string {
	program, err := exec.LookPath(s.Agent)
	if err == nil {
		program, err = filepath.EvalSymlinks(program)
	}
	workspace, _ := filepath.EvalSymlinks(s.Workspace) // It has been mounted already.
	if err != nil || subpath.Within(program, workspace) {
		return ""
	}
	return program
}

// startWithAgent lends the container the host's program, and checks that it runs there.
func (s Spec) startWithAgent(ctx context.Context, engine *docker.Engine, config docker.Config, program string) (*docker.Container, error) {
	files := agentFiles(program)
	inside := filepath.Join(lentFiles, files.Target)
	config.Scratch = filepath.Join(s.Scratch, "lent")
	links := filepath.Join(config.Scratch, "bin")
	if err := errors.Join(os.MkdirAll(links, 0o700), os.Chmod(links, 0o755),
		os.Symlink(inside+strings.TrimPrefix(program, files.Source), filepath.Join(links, s.Agent))); err != nil {
		return nil, err
	}
	config.Mounts = slices.Concat(config.Mounts, []jail.Mount{{Source: links, Target: lentBin}, {Source: files.Source, Target: inside}})
	config.Env = environ.With(config.Env, "PATH", environ.Value(config.Env, "PATH")+":"+lentBin)
	c, err := engine.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	bounded, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	var output tail.Buffer
	code, err := c.Run(bounded, control.Command{Args: []string{s.Agent, "--version"}, Stdout: &output, Stderr: &output})
	switch {
	case err == nil && code == 0:
		return c, nil
	case err == nil:
		err = fmt.Errorf("%s lacks %s, and the host's does not run there (%s): add what it needs, or the agent itself, to the image",
			s.imageName(), s.Agent, output.String())
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("%s lacks %s, and the host's needs a C library or an interpreter that it lacks too (%w): add the agent to the image",
			s.imageName(), s.Agent, exec.ErrNotFound)
	}
	return nil, errors.Join(err, c.Stop())
}

// agentFiles returns what a program needs of the host, with a relative Target. That is the program alone or,
// for one from npm, its scope's directory, where its platform's binary may be a package of its own.
func agentFiles(program string) jail.Mount {
	prefix, rest, fromNPM := strings.Cut(program, "/node_modules/")
	if !fromNPM {
		return jail.Mount{Source: program, Target: filepath.Base(program)}
	}
	scope, _, _ := strings.Cut(rest, "/")
	return jail.Mount{Source: filepath.Join(prefix, "node_modules", scope), Target: filepath.Join("node_modules", scope)}
}
