package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
)

// ErrAway marks an error that the engine's absence caused.
var ErrAway = errors.New("the Docker engine is unavailable")

// awayError is an [ErrAway] with a message of its own. It wraps no cause, so that a request's timeout is not
// taken for the caller's.
type awayError string

func (e awayError) Error() string { return string(e) }
func (awayError) Unwrap() error   { return ErrAway }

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

// watchForExit keeps a request open, which only the end of the engine's process breaks off. Nothing
// else tells an engine that has restarted from one that has been there all along.
func (e *Engine) watchForExit(ctx context.Context) error {
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	e.stopWatching = stop
	opening, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	opened := context.AfterFunc(opening, stop)
	messages, ended := e.api.Events(watching, events.ListOptions{Filters: filters.NewArgs(filters.Arg("type", string(events.DaemonEventType)))})
	if !opened() {
		return cmp.Or(ctx.Err(), unreachable(e.api.DaemonHost(), opening.Err()))
	}
	go func() {
		for {
			select {
			case <-messages:
			case err := <-ended:
				if watching.Err() == nil && isDisconnect(err) {
					close(e.exited)
				}
				return
			}
		}
	}()
	return nil
}

func isDisconnect(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || client.IsErrConnectionFailed(err)
}

// absence returns an [ErrAway] if the engine does not answer now, or has restarted since Connect.
func (e *Engine) absence(ctx context.Context) error {
	// A restarted engine can answer the ping before the old one's exit has been noticed here.
	const exitDelay = 20 * time.Millisecond
	if err := Ping(ctx, e.api.DaemonHost()); errors.Is(err, ErrAway) {
		return err
	}
	select {
	case <-e.exited:
		return awayError("the Docker engine was restarted")
	case <-time.After(exitDelay):
		return nil
	}
}

// Explain makes err an [ErrAway] if the engine's absence accounts for it. The error's text cannot
// show that: an engine that is shutting down may only report that a build's command was killed.
func (e *Engine) Explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrAway) {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return awayError(fmt.Sprintf("the Docker engine did not answer in time: %v", err))
	}
	if away := e.absence(ctx); away != nil {
		return errors.Join(away, err)
	}
	return err
}
