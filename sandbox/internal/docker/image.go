package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
)

const pullTimeout = 30 * time.Minute

// Image is an image that the engine has.
type Image struct {
	// ID is the digest by which the engine knows it. Unlike a tag, it cannot move.
	ID string
	// Digest is its name and digest in a registry, if it came from one.
	Digest string
	// Env is the environment that it sets.
	Env []string
	// Entrypoint and Cmd are what it would run by itself.
	Entrypoint, Cmd []string

	volumes    []string
	workingDir string
	labels     map[string]string
}

// Dir returns the directory in which the image's own command starts.
func (i Image) Dir() string { return cmp.Or(i.workingDir, "/") }

// Find returns the image of that name. If the engine lacks it, it is pulled if that is allowed. One that
// any Paddock built is some repository's own, and is refused under every name.
func (e *Engine) Find(ctx context.Context, name string, mayPull bool) (Image, error) {
	found, err := e.inspect(ctx, name)
	switch _, built := found.labels[installationLabel]; {
	case built:
		return Image{}, fmt.Errorf("the image %s comes from a repository's build or session, which no role may name: use sandbox.build, or an image of the operator's", name)
	case !errdefs.IsNotFound(err):
		return found, err
	case !mayPull:
		return Image{}, fmt.Errorf("the engine has no image %s: pull it there, or let Paddock do so with docker.pull: true", name)
	}
	if err := e.pull(ctx, name); err != nil {
		return Image{}, fmt.Errorf("pull the image %s: %w; Paddock pulls without logging in, so pull a private image yourself", name, err)
	}
	return e.inspect(ctx, name)
}

func (e *Engine) inspect(ctx context.Context, name string) (Image, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	details, err := e.api.ImageInspect(ctx, name)
	if err != nil {
		return Image{}, fmt.Errorf("look for the image %s: %w", name, err)
	}
	// The system call filter kills a program of another architecture.
	if details.Os != "linux" || details.Architecture != runtime.GOARCH {
		return Image{}, fmt.Errorf("the image %s is for %s/%s: use one for linux/%s", name, details.Os, details.Architecture, runtime.GOARCH)
	}
	found := Image{ID: details.ID}
	if len(details.RepoDigests) > 0 {
		found.Digest = details.RepoDigests[0]
	}
	if config := details.Config; config != nil {
		found.Env, found.volumes = config.Env, slices.Sorted(maps.Keys(config.Volumes))
		found.Entrypoint, found.Cmd = config.Entrypoint, config.Cmd
		found.workingDir, found.labels = config.WorkingDir, config.Labels
	}
	return found, nil
}

func (e *Engine) pull(ctx context.Context, name string) error {
	bounded, cancel := context.WithTimeout(ctx, pullTimeout)
	defer cancel()
	progress, err := e.api.ImagePull(bounded, name, image.PullOptions{})
	if err == nil {
		defer progress.Close()
		err = follow(progress)
	}
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return fmt.Errorf("it took longer than %s", pullTimeout)
	}
	return err
}

// follow reads the output of a pull, and returns the error with which it ends.
func follow(progress io.Reader) error {
	for decoder := json.NewDecoder(progress); ; {
		var message struct {
			ErrorDetail *struct{ Message string }
		}
		if err := decoder.Decode(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.ErrorDetail != nil {
			return errors.New(message.ErrorDetail.Message)
		}
	}
}
