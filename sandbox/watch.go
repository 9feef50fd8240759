package sandbox

import (
	"context"
	"errors"
	"sync"

	"github.com/paddock-app/paddock/sandbox/internal/control"
	"github.com/paddock-app/paddock/sandbox/internal/procs"
)

// watcher enforces those of a sandbox's limits that the kernel does not, from outside the sandbox.
type watcher struct {
	processes *procs.Forest
	disk      *diskWatch
	// watched has the memory and process limits that no control group enforces.
	watched Limits
	// ended has a *LimitError as its cause once a limit is passed.
	ended context.Context
	close func()
}

func watch(ctx context.Context, spec Spec, watched Limits) *watcher {
	ended, end := context.WithCancelCause(context.Background())
	w := &watcher{processes: &procs.Forest{}, watched: watched, ended: ended}
	w.disk = watchDisk(ctx, spec, w.processes, end)
	var loop sync.WaitGroup
	if watched != (Limits{}) {
		loop.Go(func() { (&processWatch{limits: watched, processes: w.processes, disk: w.disk}).run(ended, end) })
	}
	w.close = func() {
		end(nil)
		w.disk.Close()
		loop.Wait()
	}
	return w
}

// exceeded returns the limit that has ended the sandbox, or nil.
func (w *watcher) exceeded() *LimitError {
	limit, _ := errors.AsType[*LimitError](context.Cause(w.ended))
	return limit
}

// rlimits back up the watched limits, for a command that could pass one between two polls.
func (w *watcher) rlimits() control.Rlimits {
	return control.Rlimits{FileBytes: w.disk.MaxFileBytes(), Processes: processRlimit(w.watched.PIDs)}
}

// killing returns a context under which a command is killed, with no time to tidy up, at a limit.
func (w *watcher) killing(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(w.ended, func() {
		if w.exceeded() != nil {
			cancel(control.ErrKill)
		}
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// run runs a command within the limits. The error is a *LimitError if they have ended the sandbox.
func (w *watcher) run(ctx context.Context, init *control.Client, cmd Cmd) (code int, err error) {
	if limit := w.exceeded(); limit != nil {
		return killed, limit
	}
	ctx, release := w.killing(ctx)
	defer release()
	init.Rlimits = w.rlimits()
	code, err = init.Run(ctx, control.Command(cmd))
	if err == nil {
		w.disk.afterCommand(code, init.Rlimits)
	}
	limit := w.exceeded()
	if limit == nil {
		return code, err
	}
	return killed, w.disk.freeSpace(*limit)
}
