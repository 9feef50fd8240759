// Package docker starts a sandbox's init inside a container, and finds, pulls or builds the image
// for it. The engine must share this host's filesystem, since the init is reached through a socket file.
package docker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
)

// The labels on what Paddock creates.
const (
	// installationLabel is on containers and built images. It holds the installation's directory.
	installationLabel = "app.paddock.installation"
	// leaseLabel names a directory that is locked for as long as the container's owner lives.
	leaseLabel = "app.paddock.lease"
)

const (
	// requestTimeout bounds a request that the engine should answer at once.
	requestTimeout = time.Minute
	pingTimeout    = 10 * time.Second
)

// ErrAway marks an error that the engine's absence caused.
var ErrAway = errors.New("the Docker engine is unavailable")

// Engine is one installation's connection to a Docker engine.
type Engine struct {
	api *client.Client
	// dir identifies the installation, and holds a file for each image that it has built.
	dir string
}

// Connect reaches the engine at host, or else at DOCKER_HOST, or else at the usual socket.
func Connect(ctx context.Context, host, dir string) (*Engine, error) {
	options := []client.Opt{client.FromEnv, client.WithAPIVersionNegotiation()}
	if host != "" {
		options = append(options, client.WithHost(host))
	}
	api, err := client.NewClientWithOpts(options...)
	if err != nil {
		return nil, fmt.Errorf("the Docker engine's settings are wrong: %w; check docker.host and the DOCKER_ variables", err)
	}
	pingCtx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	ping, err := api.Ping(pingCtx)
	if err != nil {
		_ = api.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, unreachable(api.DaemonHost(), err)
	}
	api.NegotiateAPIVersionPing(ping)
	return &Engine{api: api, dir: dir}, nil
}

func unreachable(host string, err error) error {
	remedy := "start Docker, or name the engine with docker.host or DOCKER_HOST"
	if errors.Is(err, fs.ErrPermission) {
		remedy = "add Paddock's user to the group that owns the socket, usually docker"
	}
	if strings.Contains(err.Error(), "Is the docker daemon running") {
		return awayError(fmt.Sprintf("no Docker engine answers at %s: %s", host, remedy))
	}
	return awayError(fmt.Sprintf("no Docker engine answers at %s (%v): %s", host, err, remedy))
}

// awayError is an [ErrAway] in its own words. It wraps no cause, so that a request's timeout is not
// taken for the caller's.
type awayError string

func (e awayError) Error() string { return string(e) }
func (awayError) Unwrap() error   { return ErrAway }

// Close releases the connection. It leaves containers alone.
func (e *Engine) Close() { _ = e.api.Close() }

// own selects what this installation created.
func (e *Engine) own() filters.Args {
	return filters.NewArgs(filters.Arg("label", installationLabel+"="+e.dir))
}

// errLocked says that another open file holds a lock.
var errLocked = errors.New("locked")

// tryLock opens path and locks it until it is closed, which the kernel does if the process dies.
func tryLock(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = errLocked
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return file, nil
}
