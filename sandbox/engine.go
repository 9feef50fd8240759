package sandbox

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/paddock-app/paddock/sandbox/internal/docker"
)

const defaultBuildTimeout = 20 * time.Minute

// ErrEngineAway marks an error that was caused by the Docker engine being unreachable, frozen, shutting
// down or restarted. The same work may succeed once [Engine.Ping] does.
var ErrEngineAway = docker.ErrAway

// Engine is the Docker engine for [Container] mode, and what may be asked of it.
type Engine struct {
	// Host is empty for DOCKER_HOST, or else the usual socket. The engine must see this host's files.
	Host string
	// Dir is an absolute path that identifies this installation: its containers and images are labelled
	// with it. It is created on the first build, to record when each built image was last used.
	Dir string
	// Pull and Build allow an image that the engine lacks to be pulled, or built.
	Pull, Build bool
	// BuildNetwork is "none" or another of the engine's networks. Empty means its default one.
	BuildNetwork string
	// BuildTimeout is twenty minutes if it is zero.
	BuildTimeout time.Duration
	// DisableSELinux runs containers without a label. One with a label cannot connect to a socket of the host's.
	DisableSELinux bool
}

// Build describes an image by how to make it. A build has no secrets and no files of the host, and
// its result is kept until [Engine.Prune] removes it.
type Build struct {
	BaseImage string `json:"base_image"`
	// Env is NAME=value, in which $OTHER is expanded. It applies to Commands and in the sandbox.
	Env []string `json:"env,omitempty"`
	// Commands are run in order by sh, as root.
	Commands []string `json:"commands,omitempty"`
}

// Ping returns an [ErrEngineAway] unless the engine answers within ten seconds.
func (e Engine) Ping(ctx context.Context) error { return docker.Ping(ctx, e.Host) }

// Sweep removes this installation's containers whose process has died, and returns how many there
// were. Those of a living process, and another installation's, are left alone.
func (e Engine) Sweep(ctx context.Context) (int, error) {
	engine, err := e.connect(ctx)
	if err != nil {
		return 0, err
	}
	defer engine.Close()
	return engine.Sweep(ctx)
}

// Prune removes the images that this installation built and has not used for the given time, and
// returns their ids.
func (e Engine) Prune(ctx context.Context, unusedFor time.Duration) ([]string, error) {
	since := time.Now().Add(-unusedFor)
	engine, err := e.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	return engine.Prune(ctx, since)
}

func (e Engine) connect(ctx context.Context) (*docker.Engine, error) {
	if !filepath.IsAbs(e.Dir) {
		return nil, errors.New("the engine needs an absolute Dir, to tell this installation's containers from others")
	}
	return docker.Connect(ctx, e.Host, e.Dir)
}

// image returns the image that s names or describes, and the facts that identify it.
func (s Spec) image(ctx context.Context, engine *docker.Engine) (docker.Image, []Fact, error) {
	name, label := s.Image, "image"
	if s.Build != nil {
		name, label = s.Build.BaseImage, "base image"
	}
	image, err := engine.Find(ctx, name, s.Engine.Pull)
	if err != nil {
		return image, nil, err
	}
	facts := []Fact{{label, name}, {label + " digest", cmp.Or(image.Digest, image.ID)}}
	if s.Build == nil {
		return image, facts, nil
	}
	image, err = engine.Build(ctx, docker.Recipe{
		Base: image, Env: s.Build.Env, Commands: s.Build.Commands, Limits: s.Limits.forEngine(),
		Network: s.Engine.BuildNetwork, Timeout: cmp.Or(s.Engine.BuildTimeout, defaultBuildTimeout),
	})
	return image, append(facts, Fact{"built image digest", image.ID}), err
}
