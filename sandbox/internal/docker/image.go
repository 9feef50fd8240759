package docker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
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
	// RefreshError says why its tag, which was due, could not be pulled again.
	RefreshError error

	repoDigests []string
	volumes     []string
	workingDir  string
	labels      map[string]string
}

// Dir returns the directory in which the image's own command starts.
func (i Image) Dir() string { return cmp.Or(i.workingDir, "/") }

// Pulls says when an image may be pulled.
type Pulls struct {
	// Absent allows it for one that the engine lacks.
	Absent bool
	// After, unless it is zero, is how long a tag from a registry is used before it is pulled again.
	After time.Duration
}

// Find returns the image of that name, after pulling it if pulls says so. One that any Paddock built is
// some repository's own, and is refused under every name.
func (e *Engine) Find(ctx context.Context, name string, pulls Pulls) (Image, error) {
	found, err := e.inspect(ctx, name)
	switch _, built := found.labels[installationLabel]; {
	case built:
		return Image{}, fmt.Errorf("the image %s comes from a repository's build or session, which no role may name: use sandbox.build, or an image of the operator's", name)
	case err == nil && e.isStale(name, found, pulls.After):
		if found.RefreshError = e.pull(ctx, name); found.RefreshError != nil {
			return found, ctx.Err()
		}
	case !errdefs.IsNotFound(err):
		return found, err
	case !pulls.Absent:
		return Image{}, fmt.Errorf("the engine has no image %s: pull it there, or let Paddock do so with docker.pull: true", name)
	default:
		if err := e.pull(ctx, name); err != nil {
			return Image{}, fmt.Errorf("pull the image %s: %w; for a private image, run docker login as Paddock's user", name, err)
		}
	}
	if pulls.After > 0 {
		e.notePull(name)
	}
	return e.Find(ctx, name, Pulls{})
}

// isStale is false for an image that was made on the engine, whose name in a registry could be a stranger's.
func (e *Engine) isStale(name string, found Image, after time.Duration) bool {
	named, err := reference.ParseNormalizedNamed(name)
	if _, pinned := named.(reference.Digested); after == 0 || err != nil || pinned {
		return false
	}
	fromThere := slices.ContainsFunc(found.repoDigests, func(digest string) bool {
		source, err := reference.ParseNormalizedNamed(digest)
		return err == nil && source.Name() == named.Name()
	})
	record, err := os.Stat(e.pullRecord(name))
	return fromThere && (err != nil || time.Since(record.ModTime()) >= after)
}

// pullRecord is a file as old as the last pull of an image.
func (e *Engine) pullRecord(name string) string {
	return filepath.Join(e.dir, "pulled", fmt.Sprintf("%x", sha256.Sum256([]byte(name))))
}

// notePull drops its errors: without the record, the tag is only pulled again sooner.
func (e *Engine) notePull(name string) {
	record := e.pullRecord(name)
	_ = os.MkdirAll(filepath.Dir(record), 0o700)
	_ = os.WriteFile(record, []byte(name+"\n"), 0o600)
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
	found := Image{ID: details.ID, repoDigests: details.RepoDigests}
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
	login, err := findLogin(bounded, name)
	if err != nil {
		return err
	}
	encoded, err := registry.EncodeAuthConfig(login)
	if err != nil {
		return err
	}
	progress, err := e.api.ImagePull(bounded, name, image.PullOptions{RegistryAuth: encoded})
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
