// Package session is a session's life on a worker: its place in the repository, its token, its
// workspace, the agent's run, and the bundle in which its work leaves.
//
// Each step is saved before the next begins, so a session that is interrupted goes on where it was.
package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/runner"
	"github.com/paddock-app/paddock/internal/secret"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/workspace"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/tokens"
)

const (
	// maxLaunches lets an agent that was interrupted start once more.
	maxLaunches = 2
	// maxSetbacks bounds the tries at preparing a session, which take about half a minute.
	maxSetbacks = 6
	// announceTime is how long a session waits to show that it has started.
	announceTime = 10 * time.Second
)

// Announcer shows an unfinished session on GitHub.
type Announcer interface {
	Announce(ctx context.Context, repo *hub.Repo, hold *store.Hold) error
}

// Host runs sessions on this machine. It is safe for concurrent use.
type Host struct {
	Config    *config.Config
	Hub       *hub.Hub
	Store     *store.Store
	Announcer Announcer
	// Secrets are the service's own, which no session's output or work may hold.
	Secrets *secret.Set
}

// session is one try at running a session.
type session struct {
	*store.Hold
	host *Host
	// config is the operator's file as it applies to the repository.
	config  *config.Config
	repo    *hub.Repo
	runner  *runner.Runner
	secrets *secret.Set
	dir     directory
	mirror  *workspace.Mirror
	left    allowance
}

func (h *Host) open(hold *store.Hold) *session {
	cfg := h.Config.For(hold.Repo.FullName())
	return &session{
		Hold:   hold,
		config: cfg,
		host:   h,
		repo: h.Hub.Repo(hold.Installation, hold.Repo, tokens.Permissions{
			tokens.Contents: tokens.Read, tokens.Issues: tokens.Write, tokens.PullRequests: tokens.Write, tokens.Checks: tokens.Write,
		}),
		runner:  runner.New(cfg),
		secrets: h.Secrets.Clone(),
		dir:     h.directory(hold.ID),
	}
}

// Announce shows that a session waits for a worker. Nothing that goes wrong here holds it up.
func (h *Host) Announce(ctx context.Context, hold *store.Hold) error {
	s := h.open(hold)
	defer s.repo.Close(ctx)
	s.showQueued(ctx)
	return nil
}

func (s *session) showQueued(ctx context.Context) {
	if err := s.locate(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the queued session is not shown on GitHub")
		return
	}
	// A session that a worker has taken and put back is waiting too.
	defer func(stored store.State) { s.State = stored }(s.State)
	s.State = store.Queued
	s.announce(ctx)
}

func (s *session) announce(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, announceTime)
	defer stop()
	if err := s.host.Announcer.Announce(ctx, s.repo, s.Hold); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("the session's progress is not shown on GitHub")
	}
}

// Run takes a session as far as its stored outcome and bundle. A session that fails is no error:
// an error asks for another try.
func (h *Host) Run(ctx context.Context, hold *store.Hold) (err error) {
	s := h.open(hold)
	defer s.repo.Close(ctx)
	if s.mirror, err = workspace.OpenMirror(ctx, h.Config.MirrorDir(), s.Repo.ID); err != nil {
		s.strand("the repository's mirror could not be opened: " + err.Error())
		return ctx.Err()
	}
	switch {
	case s.Run.Outcome != "":
	case s.CancelReason != "":
		s.end(roles.Cancelled, s.CancelReason)
	case s.Run.Launches >= maxLaunches:
		s.end(roles.Failed, "Paddock was stopped twice while the agent ran")
	default:
		if err := s.attempt(ctx); err != nil {
			return err
		}
	}
	zerolog.Ctx(ctx).Info().Str("outcome", string(s.Run.Outcome)).Str("cause", s.Run.Cause).Msg("run ended")
	return s.collect(ctx)
}

// cancelledError says why a session is no longer wanted.
type cancelledError struct{ reason string }

func (e cancelledError) Error() string { return e.reason }

// waitError puts a session back in the queue, with nothing wrong.
type waitError struct {
	reason string
	wait   time.Duration
}

func (e waitError) Error() string      { return e.reason }
func (e waitError) RetryAt() time.Time { return time.Now().Add(e.wait) }

// hopelessError is a reason not to start that another try would not change.
type hopelessError struct{ error }

func hopeless(format string, args ...any) error { return hopelessError{fmt.Errorf(format, args...)} }

// attempt runs the agent. When it returns nil the run has an outcome.
func (s *session) attempt(held context.Context) error {
	ctx, cancel := context.WithCancelCause(held)
	defer cancel(nil)
	go func() {
		select {
		case reason := <-s.Cancelled():
			cancel(cancelledError{reason})
		case <-ctx.Done():
		}
	}()

	// The budget comes first, so that waiting for it asks nothing of GitHub.
	err := s.reserve(ctx)
	if _, waits := errors.AsType[waitError](err); waits && s.Run.Place == (store.Place{}) {
		s.showQueued(ctx)
	}
	if err == nil {
		err = s.refreshRole(ctx)
	}
	if err == nil {
		err = s.work(ctx, held)
	}
	cancelled, wasCancelled := errors.AsType[cancelledError](errors.Join(context.Cause(ctx), err))
	switch {
	case err == nil:
	case wasCancelled:
		s.end(roles.Cancelled, cancelled.reason)
	case held.Err() != nil || s.worthRetrying(held, err):
		return errors.Join(err, s.Save(context.WithoutCancel(held)))
	default:
		s.end(roles.Failed, hub.Explain(err))
	}
	// From here on the agent's run is not repeated, even if the service is stopping.
	return s.Save(context.WithoutCancel(held))
}

func (s *session) worthRetrying(ctx context.Context, err error) bool {
	if _, is := errors.AsType[hopelessError](err); is || hub.Permanent(err) {
		return false
	}
	if _, waits := errors.AsType[waitError](err); !waits && !hub.RateLimited(err) && s.repo.Reachable(ctx) {
		s.Run.Setbacks++
	}
	return s.Run.Setbacks < maxSetbacks
}

// strand ends a session that can go no further on this worker, and keeps what it has done.
func (s *session) strand(cause string) {
	if s.Run.Outcome == "" {
		s.end(roles.Failed, cause)
	}
	if work := &s.Run.Work; work.Pending {
		here, err := s.dir.has(*work)
		work.Pending, work.Stranded, work.Elsewhere = false, s.secrets.Redact(cause), err == nil && !here
	}
}

func (s *session) end(outcome roles.Outcome, cause string) {
	s.Run.Outcome, s.Run.Cause = outcome, s.secrets.Redact(cause)
}
