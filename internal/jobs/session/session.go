// Package session does the steps of a session that is running: it prepares a workspace, runs the agent
// there, and bundles the work. Package record decides which step is due, and what follows a failure.
package session

import (
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/enrolment"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/sandbox"
)

// Reports writes a session's progress to GitHub, and reads it back.
type Reports interface {
	// Announce shows that the session is in a state, which is Queued or Running. It may return the rest
	// of that work, whose intent is saved, and which does not touch the session.
	Announce(ctx context.Context, repo *github.Repo, lease *store.Lease, state record.State) (rest func(context.Context) error, _ error)
	// Recall is the step [record.Recall].
	Recall(ctx context.Context, repo *github.Repo, s *record.Session) (record.Result, error)
}

// Worker runs sessions on this machine. It is safe for concurrent use.
type Worker struct {
	Settings  Settings
	GitHub    *github.Client
	Store     *store.Store
	Enrolment *enrolment.Checker
	Reports   Reports
	Machine   record.Machine
	// Secrets are the service's own, which no session's output or work may contain.
	Secrets *secret.Set
}

// Announce shows that a session waits for a worker. A failure here does not delay it.
func (w *Worker) Announce(ctx context.Context, lease *store.Lease) error {
	c := w.open(lease)
	defer c.close(ctx)
	c.announceQueued(ctx)
	return nil
}

// Run takes a session from Running to Publishing. A session that fails is no error: an error asks for another try.
func (w *Worker) Run(ctx context.Context, lease *store.Lease) error {
	r := steps{scope: w.open(lease)}
	defer r.close(ctx)
	defer r.dropTurn(ctx)
	s := lease.Session
	if s.Run.Outcome == "" && s.Run.Turns > 0 {
		if ended, err := r.dir.endedRun(s.Run); err != nil {
			return err
		} else if ended != nil {
			record.Apply(s, record.Noted{Run: *ended})
		}
	}
	earlier, _ := w.GitHub.Sealer().Open(s.Run.Token.Sealed) // The check refuses the work if one cannot be opened.
	r.secrets.Add(earlier...)
	record.Apply(s, record.Leased{MayBeStale: lease.Inherited()})
	err := record.Loop{Session: s, Do: r.do, Diagnose: r.diagnose, Save: lease.Save, Listen: lease.Listen, Secrets: r.secrets}.Run(ctx)
	if err != nil && r.began && s.Run.Outcome == "" && s.CancelReason == "" {
		r.handOver(ctx)
	}
	return err
}

// steps routes each step of a running session to its handler.
type steps struct {
	scope
	// turn is set from the step that prepares it until it is run.
	turn *turn
	// began says that a turn has begun under this lease.
	began bool
}

// handOver stores the work of a turn that was cut short, so that any worker can go on from it.
func (r *steps) handOver(ctx context.Context) {
	s, grace := r.lease.Session, r.lease.Grace()
	if grace.Err() != nil { // The lease is lost.
		return
	}
	var err error
	if ctx.Err() != nil {
		err = r.save(record.Stopped{})
	}
	if err == nil && s.Run.Work.State == record.InWorkspace {
		var collected record.Result
		if collected, err = (bundler{r.scope}).bundle(grace); err == nil {
			err = r.save(collected)
		}
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("only this worker can go on from the interrupted turn")
	}
}

func (r *steps) do(ctx context.Context, step record.Step) (_ record.Result, err error) {
	switch step {
	case record.Recall:
		return r.worker.Reports.Recall(ctx, r.repo, r.lease.Session)
	case record.Prepare:
		return r.cancellably(ctx, func(ctx context.Context) (_ record.Result, err error) {
			r.turn, err = preparer{r.scope}.prepare(ctx)
			return nil, err
		})
	case record.Turn:
		if fault := r.worker.Machine.Fault(ctx, nil); fault != nil { // The fault is newer than the lease.
			return nil, fault
		}
		turn := r.turn
		r.turn, r.began = nil, true
		return r.cancellably(ctx, turn.run)
	case record.Bundle:
		// Only this worker has the workspace, so bundling gets a grace period at shutdown.
		return bundler{r.scope}.bundle(r.lease.Grace())
	case record.Verify:
		return r.cancellably(ctx, func(ctx context.Context) (record.Result, error) { return verifyWork(ctx, r.scope) })
	case record.Release:
		r.release(ctx)
		return record.Released{}, nil
	default:
		return nil, fmt.Errorf("a worker has no step %q", step)
	}
}

// dropTurn ends a turn that was prepared and will not run.
func (r *steps) dropTurn(ctx context.Context) {
	if r.turn != nil {
		r.turn.close(ctx)
	}
}

// cancellably does a step that a cancel stops. The error is then the cancel.
func (r *steps) cancellably(ctx context.Context, do func(context.Context) (record.Result, error)) (record.Result, error) {
	ctx, stop := r.lease.Cancellable(ctx)
	defer stop()
	result, err := do(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

func (r *steps) release(ctx context.Context) {
	s, log := r.lease.Session, zerolog.Ctx(ctx)
	log.Info().Str("outcome", string(s.Run.Outcome)).Str("cause", s.Run.Cause).Msg("run ended")
	var err error
	if work := s.Run.Work; work.KeepsWorkspace() && work.State != record.WorkerAway {
		log.Warn().Str("workspace", r.dir.workspace()).Str("error", work.Error).Msg("not all of the work could be bundled, so its workspace is kept")
		err = r.worker.Store.Sessions.HasWorkspace(ctx, s.ID)
	} else {
		err = r.dir.remove()
	}
	if err != nil {
		log.Warn().Err(err).Msg("the workspace is left to the next sweep")
	}
}

func (r *steps) diagnose(ctx context.Context, step record.Step, err error) error {
	if _, limited := errors.AsType[*sandbox.LimitError](err); limited && step == record.Turn {
		return record.As(record.Permanent, err)
	}
	// A session that has filled the disk itself would wait for ever for that to be repaired.
	if fault := r.worker.Machine.Fault(ctx, err); fault != nil && !r.lease.Session.Run.OverDisk {
		return fault
	}
	switch {
	case step == record.Bundle:
		return record.As(record.Retry, err)
	case step != record.Turn:
		return record.DuringOutage(ctx, err, r.repo.Reachable)
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EROFS): // The disk has recovered since.
		return err
	default: // A sandbox that does not open, or a set-up that fails, would do so again.
		return record.As(record.Permanent, err)
	}
}
