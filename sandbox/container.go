package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/paddock-app/paddock/sandbox/internal/cgroup"
	"github.com/paddock-app/paddock/sandbox/internal/docker"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// containerBackend has a Docker engine run the init, in an image.
type containerBackend struct{}

// containerFacts are the parts of a container's posture that depend on the engine and the host.
type containerFacts struct {
	enforced  docker.Limits
	workspace workspaceFacts
	image     []Fact
}

func (containerBackend) layout(Spec) Layout {
	return Layout{Path: docker.UsualPath, Home: docker.Home, Temp: docker.Temp, Proxy: proxyAddress, Placeholders: true, Confined: true}
}

// enforces refuses the lists that open the host's paths: what a container needs belongs in its image.
func (containerBackend) enforces(key string) bool {
	return confinedKey(key) || slices.Contains([]string{"image", "build", "network.direct"}, key)
}

func (containerBackend) describe(spec Spec) Posture {
	facts := containerFacts{enforced: spec.Limits.forEngine()}
	if spec.Image != "" {
		facts.image = []Fact{{"image", spec.Image}}
	}
	return containerPosture(spec, facts)
}

func (containerBackend) start(ctx context.Context, spec Spec) (_ *instance, err error) {
	if err := spec.checkContainer(); err != nil {
		return nil, err
	}
	var taken undo
	defer func() {
		if err != nil {
			err = errors.Join(err, taken.run())
		}
	}()
	engine, err := spec.Engine.connect(ctx)
	if err != nil {
		return nil, err
	}
	taken.add(func() error { engine.Close(); return nil })
	image, imageFacts, err := spec.image(ctx, engine)
	if err != nil {
		return nil, engine.Explain(ctx, err)
	}
	view, user, err := spec.mountWorkspace(&taken)
	if err != nil {
		return nil, err
	}
	watched, err := spec.watchedMounts(user)
	if err != nil {
		return nil, err
	}
	var network string
	if spec.Network.Direct {
		network = "default"
	}
	c, lent, err := spec.startWithCommands(ctx, engine, docker.Config{
		Image: image, User: user, Mounts: slices.Concat(view.Mounts, watched), Dir: view.Workspace, Scratch: spec.Scratch,
		Socket: spec.Socket, ProxyAddress: proxyAddress, Network: network, Unlabelled: spec.Engine.DisableSELinux,
		Env: overImage(image.Env, spec.Env), Limits: spec.Limits.forEngine(),
	})
	if err != nil {
		return nil, engine.Explain(ctx, err)
	}
	taken.add(c.Stop)
	facts := containerFacts{enforced: c.Enforced, image: append(imageFacts, lent...), workspace: workspaceFacts{view.Masked, view.Relinked, view.SharesGit}}
	if err := facts.requireLimits(spec.Limits); err != nil {
		return nil, engine.Explain(ctx, err)
	}
	return &instance{
		init:    c.Client,
		posture: containerPosture(spec, facts),
		afterRun: func() (bool, error) {
			outOfMemory, err := c.AfterRun()
			return outOfMemory, errors.Join(err, view.Tidy())
		},
		startImage: func(ctx context.Context, service Service) (*serviceHost, error) {
			host, err := spec.startServiceImage(ctx, engine, c, user, service)
			if err != nil {
				return nil, engine.Explain(ctx, err)
			}
			return host, nil
		},
		imageEnv: image.Env,
		explain:  engine.Explain,
		stop:     taken.run,
	}, nil
}

// InJail returns the Spec of a [Claude] jail that stands in for the container of an [Spec.Offline]
// Spec, and so needs neither the image nor the engine. It takes the workspace's files back from the
// container's user, which a later container undoes, and fails if it cannot.
func (s Spec) InJail() (Spec, error) {
	s.Mode, s.Image, s.Build = Claude, "", nil
	// The engine could enforce these, and the host may not be able to.
	s.Limits.MemoryBytes, s.Limits.CPUs, s.Limits.PIDs = 0, 0, 0
	if err := docker.Reclaim(s.Workspace); err != nil {
		return s, fmt.Errorf("take the workspace back from the container's user: %w", err)
	}
	return s, nil
}

// undo releases things in the reverse of the order in which they were taken.
type undo []func() error

func (u *undo) add(release func() error) { *u = append(*u, release) }

func (u *undo) run() error {
	var errs []error
	for _, release := range slices.Backward(*u) {
		errs = append(errs, release())
	}
	return errors.Join(errs...)
}

func (s Spec) checkContainer() error {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("mode container needs Paddock to run on Linux, since its own binary is the container's init: run it in a Linux machine")
	case (s.Image == "") == (s.Build == nil):
		return errors.New("mode container needs one image: set either sandbox.image or sandbox.build")
	case s.Build != nil && !s.Engine.Build:
		return errors.New("the role builds its image, and builds are off: the operator can allow them with docker.build: true")
	}
	return nil
}

// mountWorkspace returns what the container sees of the host, and a user who can write there.
func (s Spec) mountWorkspace(taken *undo) (*jail.View, docker.User, error) {
	user, err := docker.UserFor(s.Workspace)
	if err != nil {
		return nil, user, err
	}
	// The probe's write must fail because of the mount, and not because of the directory's owner.
	if err := user.Own(outsideCanary(s.Scratch)); err != nil {
		return nil, user, err
	}
	view, err := jail.NewView(jailConfig(s, false))
	if err != nil {
		return nil, user, err
	}
	taken.add(view.Close)
	release, err := user.Acquire(view.Writable, view.Closed, s.Throwaway)
	if err != nil {
		return nil, user, err
	}
	taken.add(release)
	return view, user, nil
}

// watchedMounts puts [Spec.Watched] on the host's disk.
func (s Spec) watchedMounts(user docker.User) ([]jail.Mount, error) {
	if s.Watched == "" {
		return nil, nil
	}
	if !filepath.IsLocal(s.Watched) {
		return nil, fmt.Errorf("%q cannot be watched, since it is not in the home directory", s.Watched)
	}
	mount := jail.Mount{Source: filepath.Join(s.home(), s.Watched), Target: filepath.Join(docker.Home, s.Watched), Writable: true}
	return []jail.Mount{mount}, errors.Join(os.Mkdir(mount.Source, 0o700), user.Own(mount.Source))
}

func (f containerFacts) limited(controller cgroup.Controller) bool {
	return map[cgroup.Controller]bool{
		cgroup.Memory: f.enforced.MemoryBytes > 0, cgroup.CPU: f.enforced.CPUs > 0, cgroup.PIDs: f.enforced.PIDs > 0,
	}[controller]
}

func (f containerFacts) requireLimits(limits Limits) error {
	for _, limit := range limits.each() {
		if limit.explicit && !f.limited(limit.controller) {
			return fmt.Errorf("the engine cannot enforce %s: remove the limit, or enable that control group on its host (docker info has a warning)", limit.key)
		}
	}
	return nil
}
