package docker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
)

// Sweep removes this installation's containers whose owner has died, and returns how many there were.
func (e *Engine) Sweep(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	selected := e.own()
	selected.Add("label", leaseLabel)
	containers, err := e.api.ContainerList(ctx, container.ListOptions{All: true, Filters: selected})
	if err != nil {
		return 0, fmt.Errorf("list containers: %w", err)
	}
	var errs []error
	for _, c := range containers {
		if isAbandoned(c.Labels[leaseLabel]) && !e.inheritsLease(ctx, c) {
			errs = append(errs, e.remove(ctx, c.ID))
		}
	}
	return len(errs), errors.Join(errs...)
}

// inheritsLease reports whether a container has its labels from its image: somebody has run a built image,
// or one that they saved from a session's container.
func (e *Engine) inheritsLease(ctx context.Context, c container.Summary) bool {
	from, err := e.inspect(ctx, c.ImageID)
	lease, labelled := from.labels[leaseLabel]
	return err != nil && !errdefs.IsNotFound(err) || labelled && lease == c.Labels[leaseLabel]
}

func isAbandoned(lease string) bool {
	dir, err := tryLock(lease, os.O_RDONLY)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	_ = dir.Close()
	return true
}

// remove kills a container and returns once it has gone.
func (e *Engine) remove(ctx context.Context, id string) error {
	for {
		err := e.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
		if err == nil || errdefs.IsNotFound(err) {
			return nil
		}
		if !errdefs.IsConflict(err) { // a conflict: the engine is removing it already
			return fmt.Errorf("remove the container %.12s: %w", id, err)
		}
		time.Sleep(lockInterval)
	}
}

// Prune removes the images that this installation built and has not used since the given time, and
// what failed builds left before it. It returns their ids. An image that a container uses stays.
func (e *Engine) Prune(ctx context.Context, since time.Time) ([]string, error) {
	images, err := e.api.ImageList(ctx, image.ListOptions{Filters: e.own()})
	if err != nil {
		return nil, fmt.Errorf("list images: %w", err)
	}
	var ids []string
	for _, candidate := range images {
		if !time.Unix(candidate.Created, 0).Before(since) {
			continue
		}
		removed, err := e.prune(ctx, candidate, since)
		if err != nil {
			return ids, fmt.Errorf("remove the image %s: %w", candidate.ID, err)
		}
		if removed {
			ids = append(ids, candidate.ID)
		}
	}
	return ids, nil
}

// isDerived reports whether somebody made the image from a built one or from a session's container, whose labels it then has.
func (e *Engine) isDerived(ctx context.Context, candidate image.Summary) (bool, error) {
	layers, err := e.api.ImageHistory(ctx, candidate.ID)
	if errdefs.IsNotFound(err) {
		return false, nil
	}
	return candidate.Labels[leaseLabel] != "" || slices.ContainsFunc(layers, func(layer image.HistoryResponseItem) bool {
		return layer.ID != candidate.ID && slices.ContainsFunc(layer.Tags, func(name string) bool { return strings.HasPrefix(name, BuiltRepository+":") })
	}), err
}

func (e *Engine) prune(ctx context.Context, candidate image.Summary, since time.Time) (removed bool, err error) {
	if derived, err := e.isDerived(ctx, candidate); err != nil {
		return false, err
	} else if derived {
		return false, nil
	}
	for _, name := range candidate.RepoTags {
		if name == "<none>:<none>" {
			continue
		}
		tag, built := strings.CutPrefix(name, BuiltRepository+":")
		if !built || len(tag) != 2*sha256.Size {
			return false, nil // someone named it, or built on it
		}
		stamp, err := tryLock(e.stampPath(tag), os.O_RDWR)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, errLocked):
			return false, nil
		case err != nil:
			return false, err
		}
		// The empty file stays: a build may be waiting to lock it.
		defer func() { _ = unlock(stamp) }()
		info, err := stamp.Stat()
		if err != nil {
			return false, err
		}
		if !info.ModTime().Before(since) {
			return false, nil
		}
	}
	_, err = e.api.ImageRemove(ctx, candidate.ID, image.RemoveOptions{PruneChildren: true})
	if errdefs.IsConflict(err) || errdefs.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
