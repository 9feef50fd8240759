package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/docker"
)

// readyInterval is the pause between two runs of [Service.Ready].
const readyInterval = 100 * time.Millisecond

// Service is a server that runs beside a sandbox's commands, on their loopback interface.
type Service struct {
	// Command runs in the sandbox itself, unless there is an Image. It is then optional, and takes the
	// place of the image's command, after its entrypoint.
	Command []string
	// Image gives the service a container of its own, which sees nothing of the host. It needs [Container] mode.
	Image string
	// Ready, if set, is run beside the service until it succeeds.
	Ready []string
	// Env is the whole environment, but for the variables of an image.
	Env []string
	// Output gets both of its streams, until it has ended.
	Output io.Writer
}

// RunningService is a service that has been started. The caller must stop it before closing its sandbox.
type RunningService struct {
	host  *serviceHost
	ready []string
	// checker is the init that runs ready.
	checker *control.Client
	// ended has the reason as its cause.
	ended context.Context
}

// serviceHost is an init that runs nothing but a service.
type serviceHost struct {
	init  *control.Client
	setup control.Setup
	args  []string
	// remove, if set, releases its container.
	remove func() error
}

// StartService starts a service, which needs [Spec.TakesServices]. The context bounds only the start.
func (s *Sandbox) StartService(ctx context.Context, service Service) (*RunningService, error) {
	host, err := s.hostService(ctx, service)
	if err != nil {
		return nil, err
	}
	checker, err := host.init.Fork(ctx, host.setup)
	if err != nil {
		return nil, errors.Join(err, host.stop())
	}
	lasting := context.WithoutCancel(ctx)
	ended, end := context.WithCancelCause(lasting)
	go func() {
		code, err := host.init.Run(lasting, control.Command{Args: host.args, Stdout: service.Output, Stderr: service.Output})
		if errors.Is(err, control.ErrLost) {
			err = errors.New("it was killed")
		} else if err == nil {
			err = fmt.Errorf("exit status %d", code)
		}
		end(err)
	}()
	return &RunningService{host: host, ready: service.Ready, checker: checker, ended: ended}, nil
}

func (s *Sandbox) hostService(ctx context.Context, service Service) (*serviceHost, error) {
	switch {
	case !s.spec.TakesServices():
		return nil, errors.New("this sandbox has no loopback interface of its own to share with a service")
	case service.Image != "" && s.instance.startImage == nil:
		return nil, fmt.Errorf("mode %s cannot run an image", s.spec.Mode)
	case service.Image != "":
		return s.instance.startImage(ctx, service)
	}
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.endTurn()
	setup := control.Setup{Dir: s.spec.Inside(), Env: overImage(s.instance.imageEnv, service.Env)}
	s.instance.init.Rlimits = s.watcher.rlimits()
	init, err := s.instance.init.Fork(ctx, setup)
	return &serviceHost{init: init, setup: setup, args: service.Command}, err
}

// startServiceImage gives a service a container with the user, the limits and the network of the agent's.
func (s Spec) startServiceImage(ctx context.Context, engine *docker.Engine, agent *docker.Container, user docker.User, service Service) (*serviceHost, error) {
	image, err := engine.Find(ctx, service.Image, s.Engine.pulls())
	if err != nil {
		return nil, err
	}
	if service.Command == nil {
		service.Command = image.Cmd
	}
	args := slices.Concat(image.Entrypoint, service.Command)
	if len(args) == 0 {
		return nil, fmt.Errorf("the image %s has no command: give the service one", service.Image)
	}
	scratch, err := os.MkdirTemp(s.Scratch, "service")
	if err != nil {
		return nil, err
	}
	setup := control.Setup{Dir: image.Dir(), Env: overImage(image.Env, service.Env)}
	c, err := agent.StartService(ctx, docker.Config{
		Image: image, User: user, Scratch: scratch, Env: setup.Env, Limits: s.Limits.forEngine(), Unlabelled: s.Engine.DisableSELinux,
	})
	if err != nil {
		return nil, err
	}
	return &serviceHost{init: c.Client, setup: setup, args: args, remove: c.Stop}, nil
}

func (h *serviceHost) stop() error {
	h.init.Close()
	if h.remove == nil {
		return nil
	}
	return h.remove()
}

// AwaitReady returns nil once [Service.Ready] has succeeded. It gives up when the service or ctx ends,
// with an error that holds the last thing that the check printed.
func (r *RunningService) AwaitReady(ctx context.Context) error {
	defer r.checker.Close()
	if r.ready == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ended, cancel)()
	last := "never finished"
	for ctx.Err() == nil {
		var output tail.Buffer
		code, err := r.checker.Run(ctx, control.Command{Args: r.ready, Stdout: &output, Stderr: &output})
		if err == nil && code == 0 {
			return nil
		} else if err == nil {
			last = fmt.Sprintf("last gave exit status %d and printed %.500q", code, output.String())
		}
		select {
		case <-ctx.Done():
		case <-time.After(readyInterval):
			if err != nil {
				return fmt.Errorf("its check could not be run: %w", err)
			}
		}
	}
	return fmt.Errorf("its check %s", last)
}

// Err says why the service has ended, and is nil while it runs.
func (r *RunningService) Err() error { return context.Cause(r.ended) }

// Stop kills the service, and returns once nothing more will be written to its output.
func (r *RunningService) Stop() error {
	r.checker.Close()
	err := r.host.stop()
	<-r.ended.Done()
	return err
}
