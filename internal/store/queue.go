package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivertype"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/webhook"
)

const (
	shortWorkers    = 8
	shortJobTimeout = 15 * time.Minute // a publish may have to fetch a whole repository
	maxBackoff      = 30 * time.Second
	// drainTime is how long running jobs get to end by themselves at shutdown.
	drainTime = 10 * time.Second
)

// Handlers do the jobs. One that returns an error is tried again after a pause that doubles from one
// second, or at the time that the error's RetryAt method names.
//
// When a handler that was given a [Hold] returns nil, the session moves on: from Announce to Run,
// from Run to Publish, and from Publish to finished.
type Handlers struct {
	Dispatch func(ctx context.Context, event webhook.Event) error
	FollowUp func(ctx context.Context, slot Slot) error
	Announce func(ctx context.Context, hold *Hold) error
	Run      func(ctx context.Context, hold *Hold) error
	Publish  func(ctx context.Context, hold *Hold) error
}

// Worker is the one process that does a data directory's jobs.
type Worker struct {
	store *Store
	lock  io.Closer
}

// NewWorker makes this process the store's worker, and frees whatever an earlier one was doing when
// it died. The caller must Close it.
func (s *Store) NewWorker(ctx context.Context) (*Worker, error) {
	held, err := lock(filepath.Join(s.dir, "worker.lock"), failIfLocked)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("another Paddock is already working in %s; stop it, or give this one its own data_dir", s.dir)
	}
	if err != nil {
		return nil, err
	}
	// River rescues a job by its age, and never one without a timeout. The lock is proof enough.
	err = s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			UPDATE river_job SET state = 'available' WHERE state = 'running';
			DELETE FROM river_leader;
			UPDATE sessions SET held_until = 0 WHERE state <> 'finished'`)
		return err
	})
	if err != nil {
		held.Close()
		return nil, fmt.Errorf("recover interrupted jobs: %w", err)
	}
	return &Worker{store: s, lock: held}, nil
}

// Close lets another process become the worker.
func (w *Worker) Close() error { return w.lock.Close() }

// Work does jobs, with at most the given number of sessions running, until ctx ends. Jobs that are
// still going after a short drain are interrupted, and start again with the next worker.
func (w *Worker) Work(ctx context.Context, sessions int, handle Handlers) error {
	log := zerolog.Ctx(ctx)
	queues := map[string]river.QueueConfig{shortQueue: {MaxWorkers: shortWorkers}}
	for _, mode := range sandbox.Modes() {
		queues[runQueue(mode)] = river.QueueConfig{MaxWorkers: sessions}
	}
	client, err := river.NewClient(riversqlite.New(w.store.db), &river.Config{
		Queues:          queues,
		Workers:         w.store.workers(semaphore.NewWeighted(int64(sessions)), handle),
		Logger:          slog.New(zerolog.NewSlogHandler(log.Level(max(log.GetLevel(), zerolog.WarnLevel)))),
		FetchCooldown:   fetchCooldown,
		RetryPolicy:     doubling{},
		SoftStopTimeout: drainTime,
	})
	if err != nil {
		return err
	}
	if err := client.Start(ctx); err != nil {
		if errors.Is(err, ctx.Err()) {
			return nil
		}
		return err
	}
	<-client.Stopped()
	return nil
}

func (s *Store) workers(places *semaphore.Weighted, handle Handlers) *river.Workers {
	const noTimeout = -1
	workers := river.NewWorkers()
	addWorker(workers, shortJobTimeout, func(ctx context.Context, job dispatchJob) error {
		return handle.Dispatch(ctx, job.Event)
	})
	addWorker(workers, shortJobTimeout, func(ctx context.Context, job followUpJob) error {
		return handle.FollowUp(ctx, job.Slot)
	})
	addWorker(workers, shortJobTimeout, func(ctx context.Context, job announceJob) error {
		return s.withHold(ctx, job.Session, Queued, handle.Announce)
	})
	addWorker(workers, noTimeout, func(ctx context.Context, job runJob) error {
		if err := places.Acquire(ctx, 1); err != nil {
			return err
		}
		defer places.Release(1)
		return s.withHold(ctx, job.Session, Running, handle.Run)
	})
	addWorker(workers, shortJobTimeout, func(ctx context.Context, job publishJob) error {
		return s.withHold(ctx, job.Session, Publishing, handle.Publish)
	})
	return workers
}

type jobWorker[Job river.JobArgs] struct {
	river.WorkerDefaults[Job]
	timeout time.Duration
	work    func(ctx context.Context, job Job) error
}

func addWorker[Job river.JobArgs](workers *river.Workers, timeout time.Duration, work func(context.Context, Job) error) {
	river.AddWorker(workers, &jobWorker[Job]{timeout: timeout, work: work})
}

func (w *jobWorker[Job]) Timeout(*river.Job[Job]) time.Duration { return w.timeout }

// postponed is an error that knows when trying again can succeed. Waiting does not count as a try.
type postponed interface {
	error
	RetryAt() time.Time
}

func (w *jobWorker[Job]) Work(ctx context.Context, job *river.Job[Job]) error {
	err := w.work(ctx, job.Args)
	if err == nil {
		return nil
	}
	if later, ok := errors.AsType[postponed](err); ok {
		zerolog.Ctx(ctx).Info().Err(err).Str("job", job.Kind).Msg("job postponed")
		return river.JobSnooze(max(0, time.Until(later.RetryAt())))
	}
	zerolog.Ctx(ctx).Warn().Err(err).Str("job", job.Kind).Int("try", job.Attempt).Msg("job will be tried again")
	// River stores the error's text, which unlike the log's is not redacted.
	return errors.New("see the log")
}

type doubling struct{}

func (doubling) NextRetry(job *rivertype.JobRow) time.Time {
	return time.Now().Add(min(time.Second<<min(job.Attempt-1, 16), maxBackoff))
}
