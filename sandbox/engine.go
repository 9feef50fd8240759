package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/distribution/reference"

	"github.com/paddock-app/paddock/sandbox/internal/docker"
	"github.com/paddock-app/paddock/sandbox/internal/jail"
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
	// Refresh, unless it is zero, is how long a tag that came from a registry is used before it is pulled again.
	Refresh time.Duration
	// BuildNetwork is "none" or another of the engine's networks. If it is empty, a build's only way out is [Spec.BuildGateway].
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

// BuildFiles is where a build sees [BuildGateway.Files].
const BuildFiles = "/.paddock/build"

// BuildGateway is a build's way out. It holds no credential, and enforces the Spec's Network.
type BuildGateway struct {
	// Socket is reached at [Layout.Proxy]. Files is a directory that the build can read.
	Socket, Files string
	// Env is for the build's commands, and stays out of the image.
	Env []string
	// Rules identify what the gateway lets through. Builds that differ in them share no image.
	Rules string
}

// IsBuiltImage reports whether a name is one that Paddock gives to the images that it builds.
func IsBuiltImage(name string) bool {
	named, err := reference.ParseNormalizedNamed(name)
	return err == nil && reference.FamiliarName(named) == docker.BuiltRepository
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

func (e Engine) pulls() docker.Pulls { return docker.Pulls{Absent: e.Pull, After: e.Refresh} }

// image returns the image that s names or describes, and the facts that identify it.
func (s Spec) image(ctx context.Context, engine *docker.Engine) (docker.Image, []Fact, error) {
	name, label := s.Image, "image"
	if s.Build != nil {
		name, label = s.Build.BaseImage, "base image"
	}
	image, err := engine.Find(ctx, name, s.Engine.pulls())
	if err != nil {
		return image, nil, err
	}
	facts := []Fact{{label, name}, {label + " digest", cmp.Or(image.Digest, image.ID)}}
	if image.RefreshError != nil {
		facts = append(facts, Fact{label + " not refreshed", image.RefreshError.Error()})
	}
	if s.Build == nil {
		return image, facts, nil
	}
	recipe := s.recipe(image)
	if err := os.MkdirAll(recipe.Container.Scratch, 0o700); err != nil {
		return image, nil, err
	}
	image, err = engine.Build(ctx, recipe)
	return image, append(facts, Fact{"built image digest", image.ID}), err
}

// The values of [Spec.buildNetwork] that name no network of the engine's.
const noNetwork, gatewayNetwork = "none", "the gateway"

func (s Spec) buildNetwork() string {
	if s.Engine.BuildNetwork == "" && s.BuildGateway != nil {
		return gatewayNetwork
	}
	return cmp.Or(s.Engine.BuildNetwork, noNetwork)
}

func (s Spec) recipe(base docker.Image) docker.Recipe {
	recipe := docker.Recipe{
		Container: docker.Config{Image: base, Scratch: filepath.Join(s.Scratch, "build"), Limits: s.Limits.forEngine(), Unlabelled: s.Engine.DisableSELinux},
		Env:       s.Build.Env, Commands: s.Build.Commands, Timeout: cmp.Or(s.Engine.BuildTimeout, defaultBuildTimeout),
	}
	switch c, network := &recipe.Container, s.buildNetwork(); network {
	case noNetwork:
	case gatewayNetwork:
		gateway := s.BuildGateway
		c.Socket, c.ProxyAddress, c.Env, recipe.Rules = gateway.Socket, proxyAddress, gateway.Env, gateway.Rules
		c.Mounts = []jail.Mount{{Source: gateway.Files, Target: BuildFiles}}
	default:
		c.Network = network
	}
	return recipe
}
