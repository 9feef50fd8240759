package docker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/environ"
)

// exitTimeout is how long an init may take to exit before its container is killed.
const exitTimeout = 5 * time.Second

// Container is a running container with an init inside.
type Container struct {
	*control.Client
	// Enforced are the limits that the engine kept. It drops those that its kernel cannot enforce.
	Enforced Limits

	engine *Engine
	name   string
	lease  *os.File
	// ended is closed when the init's standard error ends, after which stderr may be read.
	ended  chan struct{}
	stderr tail.Buffer
	detach func()
	// removed is closed when the engine has removed the container.
	removed chan struct{}
	// kills counts the processes that the memory limit is known to have ended.
	kills int
}

// Start creates the container and waits until its init is ready.
func (e *Engine) Start(ctx context.Context, config Config) (*Container, error) {
	lease, err := tryLock(config.Scratch, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	c := &Container{
		engine: e, name: "paddock-" + strings.ToLower(rand.Text()), lease: lease,
		ended: make(chan struct{}), removed: make(chan struct{}), detach: func() {},
	}
	if err := c.start(ctx, config); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

// StartService starts a container that shares c's network, in the working directory of its image.
func (c *Container) StartService(ctx context.Context, config Config) (*Container, error) {
	config.joins, config.Dir = c.name, config.Image.Dir()
	return c.engine.Start(ctx, config)
}

func (c *Container) start(ctx context.Context, config Config) error {
	// The listener takes one connection, and is closed before any command runs.
	listener, err := control.Listen(config.controlSocket())
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := errors.Join(config.User.Own(config.controlSocket()), config.User.Own(config.Socket)); err != nil {
		return err
	}
	// A request that was abandoned could still create a container, after Stop had looked for it.
	uninterrupted, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	if err := c.launch(uninterrupted, config); errdefs.IsUnavailable(err) { // its runtime is away
		return awayError("the engine could not start the container: " + err.Error())
	} else if err != nil {
		return fmt.Errorf("the engine could not start the container: %w%s", err, remedy(err.Error()))
	}
	conn, err := c.accept(ctx, listener)
	if err != nil {
		return err
	}
	c.Client = control.NewClient(conn)
	if err := c.Setup(ctx, config.setup()); err != nil {
		return err
	}
	return c.preferBash(ctx, config)
}

// preferBash makes bash the user's shell, if the image has it and SHELL names no other. Codex runs commands in
// that shell, and models write them for bash. Only a running container can tell what its image has.
func (c *Container) preferBash(ctx context.Context, config Config) error {
	const bash = "/bin/bash"
	if config.builds || environ.Value(config.Env, "SHELL") != "" {
		return nil
	}
	status, err := c.Status(ctx, bash)
	if err != nil || len(status.Missing) > 0 {
		return err
	}
	return os.WriteFile(filepath.Join(config.Scratch, "passwd"), []byte(config.passwd(bash)), 0o600) // in place, since it is mounted
}

func (c *Container) launch(ctx context.Context, config Config) error {
	api := c.engine.api
	if err := c.create(ctx, config); err != nil {
		return err
	}
	created, err := api.ContainerInspect(ctx, c.name)
	if err != nil {
		return err
	}
	kept := created.HostConfig.Resources
	c.Enforced = Limits{MemoryBytes: kept.Memory, CPUs: float64(kept.CPUQuota) / cpuPeriod}
	if kept.PidsLimit != nil {
		c.Enforced.PIDs = *kept.PidsLimit
	}
	if err := c.watch(ctx); err != nil {
		return err
	}
	return api.ContainerStart(ctx, c.name, container.StartOptions{})
}

func (c *Container) create(ctx context.Context, config Config) error {
	host, err := config.host()
	if err != nil {
		return err
	}
	process := config.process(c.engine.dir)
	if _, err = c.engine.api.ContainerCreate(ctx, process, host, nil, nil, c.name); refusesTmpfsOwner(err) {
		host.Tmpfs = config.tmpfs(podmanTmpfs)
		_, err = c.engine.api.ContainerCreate(ctx, process, host, nil, nil, c.name)
	}
	return err
}

// watch arranges for c.ended and c.removed to be closed.
func (c *Container) watch(ctx context.Context) error {
	output, err := c.engine.api.ContainerAttach(ctx, c.name, container.AttachOptions{Stream: true, Stderr: true})
	if err != nil {
		return err
	}
	go func() {
		defer close(c.ended)
		_, _ = stdcopy.StdCopy(&c.stderr, &c.stderr, output.Reader) // however it ends, it has ended
	}()
	waiting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	c.detach = func() {
		cancel()
		output.Close()
	}
	go func() {
		gone, failed := c.engine.api.ContainerWait(waiting, c.name, container.WaitConditionRemoved)
		select {
		case result := <-gone:
			if result.Error == nil {
				close(c.removed)
			}
		case <-failed: // Stop will ask for the removal, and report that.
		}
	}()
	return nil
}

// accept waits for the init to connect, or to die trying.
func (c *Container) accept(ctx context.Context, listener *net.UnixListener) (*net.UnixConn, error) {
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	go func() {
		select {
		case <-bounded.Done():
		case <-c.ended:
		}
		_ = listener.Close()
	}()
	conn, err := listener.AcceptUnix()
	if err == nil {
		return conn, nil
	}
	select {
	case <-c.ended:
		stderr := withoutColour(c.stderr.String())
		return nil, fmt.Errorf("the container's init exited at once (%s)%s", stderr, remedy(stderr))
	default:
		return nil, fmt.Errorf("wait for the container's init: %w", errors.Join(ctx.Err(), err))
	}
}

// remedy returns what to do about an error of the engine's or the init's, to be appended to it.
func remedy(message string) string {
	switch {
	case strings.Contains(message, "bind source path does not exist"), strings.Contains(message, "connection refused"):
		return "; the engine cannot see Paddock's files: use an engine on this host and, if Paddock is itself in a container " +
			"or has a private /tmp, give its binary, data_dir and TMPDIR the same paths as on the host"
	case strings.Contains(message, "connect: permission denied"):
		return "; the container may not use Paddock's socket: use an engine that runs as root and, if it has SELinux on, set docker.disable_selinux"
	case strings.Contains(message, "exec "+initPath), strings.Contains(message, "GLIBC_"), strings.Contains(message, "shared libraries"):
		return "; Paddock's binary must run in any image: build it with CGO_ENABLED=0, and let every user execute it; " +
			"if the engine has SELinux on, set docker.disable_selinux"
	case strings.Contains(message, "pthread_create"), strings.Contains(message, "new OS thread"):
		return "; raise limits.pids"
	}
	return ""
}

// AfterRun follows a command. It reports whether the memory limit has ended a process since the last
// call, and returns an [ErrAway] if the engine took the container away from under the command.
func (c *Container) AfterRun() (outOfMemory bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	status, err := c.Status(ctx)
	if err == nil {
		before := c.kills
		c.kills = status.OutOfMemoryKills
		return c.kills > before, nil
	}
	// The client closes its connection when it loses the init. If it had not yet, the command's result came first.
	interrupted := errors.Is(err, net.ErrClosed)
	switch away := c.engine.absence(ctx); {
	case away == nil:
		return c.diedOutOfMemory(ctx), nil
	case interrupted:
		return false, away
	default:
		return false, nil
	}
}

// diedOutOfMemory asks the engine about an init that can no longer be asked.
func (c *Container) diedOutOfMemory(ctx context.Context) bool {
	messages, failed := c.engine.api.Events(ctx, events.ListOptions{Since: "1", Filters: filters.NewArgs(filters.Arg("container", c.name))})
	for seen := 0; ; {
		select {
		case message := <-messages:
			if message.Action == events.ActionOOM {
				seen++
			}
			if message.Action == events.ActionDestroy || seen > c.kills {
				return seen > c.kills
			}
		case <-failed: // The caller already has the loss of the init to report.
			return false
		}
	}
}

// Stop ends every process in the container, and returns once the engine has removed it. It does not
// wait for an engine that is away: [Engine.Sweep] removes what is left.
func (c *Container) Stop() error {
	defer c.lease.Close()
	defer c.detach()
	if c.Client != nil {
		c.Close()
		select {
		case <-c.removed:
			return nil
		case <-c.engine.exited:
		case <-time.After(exitTimeout):
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	if err := Ping(ctx, c.engine.api.DaemonHost()); err != nil {
		return fmt.Errorf("remove the container %s: %w", c.name, err)
	}
	return c.engine.remove(ctx, c.name)
}
