package store

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"
	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

const (
	shortWorkers    = 8
	shortJobTimeout = 15 * time.Minute // a publish may have to fetch a whole repository
	maxJitter       = 30 * time.Second
	// pollEvery is how soon a worker finds work that nothing told it of.
	pollEvery = 250 * time.Millisecond
)

// Handlers do the work. One that returns an error is tried again after a pause that doubles, or at the
// time that [record.RetryAt] finds in the error.
//
// When a handler that was given a [Lease] returns nil, the session is stored in the state that it then has.
type Handlers struct {
	Dispatch func(ctx context.Context, event webhook.Event) error
	// CreateLabels gets the event of [Repos.CreateLabels] once for each of its Repos, as its Repo.
	CreateLabels func(ctx context.Context, event webhook.Event) error
	FollowUp     func(ctx context.Context, slot record.Slot) error
	Announce     func(ctx context.Context, lease *Lease) error
	Run          func(ctx context.Context, lease *Lease) error
	Publish      func(ctx context.Context, lease *Lease) error
}

// startQueue starts doing jobs, as soon as the store answers. It returns no client if ctx ends first.
func (w *Worker) startQueue(ctx context.Context, handle Handlers) (*river.Client[*sql.Tx], error) {
	for try := 1; ; try++ {
		queue, err := w.newQueue(ctx, handle)
		if err != nil {
			return nil, err
		}
		if err = queue.Start(ctx); err == nil {
			return queue, nil
		}
		if !w.awaitStore(ctx, try, err) {
			return nil, nil
		}
	}
}

// newQueue returns the River client that does the worker's jobs.
func (w *Worker) newQueue(ctx context.Context, handle Handlers) (*river.Client[*sql.Tx], error) {
	s := w.store
	jobs := river.NewWorkers()
	addJob(w, jobs, func(ctx context.Context, job dispatchJob) error {
		event, err := job.event()
		if err != nil {
			return err
		}
		return handle.Dispatch(ctx, event)
	})
	addJob(w, jobs, func(ctx context.Context, job labelsJob) error { return s.labelFirst(ctx, job, handle.CreateLabels) })
	addJob(w, jobs, func(ctx context.Context, job followUpJob) error { return handle.FollowUp(ctx, job.Slot) })
	addJob(w, jobs, func(ctx context.Context, job announceJob) error {
		defer s.ready.notify()
		return s.withLease(ctx, job.Session, record.Queued, handle.Announce)
	})
	addJob(w, jobs, func(ctx context.Context, job publishJob) error {
		return s.withLease(ctx, job.Session, record.Publishing, handle.Publish)
	})
	log := zerolog.Ctx(ctx)
	return river.NewClient(s.driver, &river.Config{
		ID:                s.self.id,
		Queues:            map[string]river.QueueConfig{shortQueue: {MaxWorkers: shortWorkers}, slowQueue: {MaxWorkers: 1}},
		Workers:           jobs,
		Logger:            slog.New(zerolog.NewSlogHandler(log.Level(max(log.GetLevel(), zerolog.WarnLevel)))),
		FetchCooldown:     fetchCooldown,
		FetchPollInterval: pollEvery,
		JobTimeout:        shortJobTimeout,
		RetryPolicy:       doubling{s.self},
		SoftStopTimeout:   w.options.Drain,
	})
}

func addJob[Job identifiedJob](w *Worker, jobs *river.Workers, work func(context.Context, Job) error) {
	river.AddWorker(jobs, river.WorkFunc(func(ctx context.Context, job *river.Job[Job]) error {
		defer w.jobs.begin(job.ID)()
		err := work(ctx, job.Args)
		if err == nil {
			return nil
		}
		log := job.Args.identify(zerolog.Ctx(ctx).With().Str("job", job.Kind)).Logger()
		if wait, ok := postponement(err); ok {
			log.Info().Err(err).Msg("job postponed")
			return river.JobSnooze(wait)
		}
		log.Warn().Err(err).Int("try", job.Attempt).Msg("job will be tried again")
		// Nothing else would end the session, or free its slot.
		if job.Kind == (publishJob{}).Kind() && job.Attempt >= job.MaxAttempts {
			return river.JobSnooze(w.store.self.backoff(job.Attempt))
		}
		// River stores the error's text, which unlike the log's is not redacted.
		return errors.New("see the log")
	}))
}

// postponement returns how long an error asks to wait, if it does.
func postponement(err error) (time.Duration, bool) {
	at, ok := record.RetryAt(err)
	if !ok {
		return 0, false
	}
	// All that wait for one moment must not come back at once.
	wait := max(0, time.Until(at))
	return wait + rand.N(min(wait, maxJitter)+time.Second), true //nolint:gosec // nothing secret
}

type doubling struct{ self }

func (d doubling) NextRetry(job *rivertype.JobRow) time.Time {
	return time.Now().Add(d.backoff(job.Attempt))
}
