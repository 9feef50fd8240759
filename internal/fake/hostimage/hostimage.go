// Package hostimage makes a container image out of this machine's own programs, for the demo and the
// tests, which cannot count on reaching a registry.
package hostimage

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
)

// Import gives the engine that DOCKER_HOST names an image with a shell, the usual utilities, git and
// the given programs, unless it has that image already. It returns the image's name.
//
// A program is a name on PATH or a path; either way it is on the image's PATH. A directory is copied
// whole, to the same path.
func Import(ctx context.Context, programs ...string) (string, error) {
	files, err := collect(ctx, programs)
	if err != nil {
		return "", fmt.Errorf("gather the files for an image: %w", err)
	}
	name := "paddock-local:" + files.fingerprint()
	api, err := client.NewClientWithOpts(client.FromEnv, client.WithAPIVersionNegotiation())
	if err != nil {
		return "", err
	}
	defer api.Close()
	if _, err = api.ImageInspect(ctx, name); errdefs.IsNotFound(err) {
		err = send(ctx, api, name, files)
	}
	if err != nil {
		return "", fmt.Errorf("import an image: %w", err)
	}
	return name, nil
}

func send(ctx context.Context, api *client.Client, name string, files *tree) error {
	archive, w := io.Pipe()
	defer archive.Close()
	go func() { w.CloseWithError(files.archive(w)) }()
	progress, err := api.ImageImport(ctx, image.ImportSource{Source: archive, SourceName: "-"}, name, image.ImportOptions{})
	if err != nil {
		return err
	}
	said, err := io.ReadAll(progress)
	if err := errors.Join(err, progress.Close()); err != nil {
		return err
	}
	if _, err := api.ImageInspect(ctx, name); err != nil {
		return fmt.Errorf("%w: the engine said %s", err, said)
	}
	return nil
}
