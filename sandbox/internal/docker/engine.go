// Package docker starts a sandbox's init inside a container, and finds, pulls or builds the image
// for it. The engine must share this host's filesystem, since the init is reached through a socket file.
package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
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

// Engine is one installation's connection to a Docker engine.
type Engine struct {
	api *client.Client
	// dir identifies the installation, and holds a file for each image that it has built.
	dir string
	// exited is closed when the engine's process has ended. It never is after Close.
	exited       chan struct{}
	stopWatching context.CancelFunc
}

// Connect reaches the engine at host, or else at DOCKER_HOST, or else at the usual socket.
func Connect(ctx context.Context, host, dir string) (*Engine, error) {
	api, err := dial(ctx, host)
	if err != nil {
		return nil, err
	}
	e := &Engine{api: api, dir: dir, exited: make(chan struct{})}
	if err := e.watchForExit(ctx); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Ping asks the engine on a new connection: one that is shutting down still answers on its old ones.
func Ping(ctx context.Context, host string) error {
	api, err := dial(ctx, host)
	if err == nil {
		_ = api.Close()
	}
	return err
}

func dial(ctx context.Context, host string) (*client.Client, error) {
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
		return nil, cmp.Or(ctx.Err(), unreachable(api.DaemonHost(), err))
	}
	api.NegotiateAPIVersionPing(ping)
	return api, nil
}

// Close releases the connection. It leaves containers alone.
func (e *Engine) Close() {
	e.stopWatching()
	_ = e.api.Close()
}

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

// unlock frees a lock at once. Closing its file would not, while a process that is being started has a copy.
func unlock(file *os.File) error {
	return errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_UN), file.Close())
}
