package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/environ"
)

const (
	// BuiltRepository is the name of every built image. The tag is a hash of what went into it.
	BuiltRepository = "paddock-build"
	// UsualPath is the PATH in an image that sets none.
	UsualPath    = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	lockInterval = 50 * time.Millisecond
)

// Recipe is everything that goes into a built image. It has no secrets.
type Recipe struct {
	// Container is the one in which the commands run. Its Env is for them alone, and stays out of the image.
	Container Config
	// Env is NAME=value, in which $OTHER is expanded. Commands are for sh, as root.
	Env, Commands []string
	// Rules identify what the container's Socket lets through. Builds that differ in them share no image.
	Rules   string
	Timeout time.Duration
}

// Build returns the image for r, building it unless that has been done. Callers in any process that
// ask for the same image take turns, so only the first builds it.
func (e *Engine) Build(ctx context.Context, r Recipe) (Image, error) {
	env, err := expand(r.Container.Image.Env, r.Env)
	if err != nil {
		return Image{}, err
	}
	tag := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", [][]string{{e.dir, r.Container.Image.ID, r.Container.Network, r.Rules}, env, r.Commands})))
	name := BuiltRepository + ":" + tag
	stamp, err := e.awaitStamp(ctx, tag)
	if err != nil {
		return Image{}, err
	}
	defer func() { _ = unlock(stamp) }()

	built, err := e.inspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err = e.build(ctx, name, env, r); err == nil {
			built, err = e.inspect(ctx, name)
		}
	}
	if err != nil {
		return Image{}, err
	}
	return built, os.Chtimes(stamp.Name(), time.Time{}, time.Now())
}

// stampPath is a file that is locked while its image is built or removed, and whose time is that of
// the image's last use.
func (e *Engine) stampPath(tag string) string { return filepath.Join(e.dir, "images", tag) }

func (e *Engine) awaitStamp(ctx context.Context, tag string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(e.stampPath(tag)), 0o700); err != nil {
		return nil, err
	}
	for {
		stamp, err := tryLock(e.stampPath(tag), os.O_CREATE|os.O_RDWR)
		if !errors.Is(err, errLocked) {
			return stamp, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockInterval):
		}
	}
}

func (e *Engine) build(ctx context.Context, name string, env []string, r Recipe) error {
	bounded, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	config := r.Container
	config.builds, config.Dir = true, cmp.Or(config.Image.workingDir, "/")
	config.Env = environ.Override(environ.Override([]string{"HOME=/root"}, env), config.Env)
	log := tail.Buffer{Limit: 2 << 10}
	c, err := e.Start(bounded, config)
	if err == nil {
		if err = c.runEach(bounded, r.Commands, &log); err == nil {
			err = c.commit(bounded, name, env)
		}
		_ = c.Stop() // What it cannot remove is left to a sweep.
	}
	switch {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case bounded.Err() != nil:
		err = fmt.Errorf("it took longer than docker.build_timeout, which is %s", r.Timeout)
	case config.Socket != "":
		err = fmt.Errorf("%w (a build reaches only the hosts in the role's sandbox.network.allow)", err)
	}
	return fmt.Errorf("the image's build failed: %w\nThe end of its log:\n%s", err, withoutColour(log.String()))
}

func (c *Container) runEach(ctx context.Context, commands []string, log io.Writer) error {
	for _, command := range commands {
		fmt.Fprintf(log, "$ %.200s\n", command)
		code, err := c.Run(ctx, control.Command{Args: []string{"sh", "-c", command}, Stdout: log, Stderr: log})
		if err == nil && code == 0 {
			continue
		}
		if outOfMemory, away := c.AfterRun(); away != nil {
			return away
		} else if outOfMemory {
			return errors.New("it ran out of memory; raise the role's sandbox.limits.memory")
		}
		return cmp.Or(err, fmt.Errorf("the command %.100q ended with exit status %d", command, code))
	}
	return nil
}

// commit saves the container's files as an image. The engine takes the settings that are not given from the container.
func (c *Container) commit(ctx context.Context, name string, env []string) error {
	_, err := c.engine.api.ContainerCommit(ctx, c.name, container.CommitOptions{
		Reference: name,
		Config:    &container.Config{Env: env, Entrypoint: []string{}, Cmd: []string{"sh"}, Labels: map[string]string{leaseLabel: ""}},
	})
	return err
}

var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

func withoutColour(log string) string { return strings.TrimSpace(colour.ReplaceAllString(log, "")) }
