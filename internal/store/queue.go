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

	"github.com/paddock-app/paddock/webhook"
)

const (
	shortWorkers    = 8
	shortJobTimeout = 15 * time.Minute // a publish may have to fetch a whole repository
	maxBackoff      = 30 * time.Second
	// pollEvery is how soon a worker finds work that nothing told it of.
	pollEvery = 250 * time.Millisecond
)

// Handlers do the work. One that returns an error is tried again after a pause that doubles from one
// second, or at the time that the error's RetryAt method names.
//
// When a handler that was given a [Hold] returns nil, the session moves on: from Announce to Run,
// from Run to Publish, and from Publish to finished.
type Handlers struct {
	Dispatch func(ctx context.Context, event webhook.Event) error
	// Welcome gets the event of [Store.Welcome] once for each of its Repos, as its Repo.
	Welcome  func(ctx context.Context, event webhook.Event) error
	FollowUp func(ctx context.Context, slot Slot) error
	Announce func(ctx context.Context, hold *Hold) error
	Run      func(ctx context.Context, hold *Hold) error
	Publish  func(ctx context.Context, hold *Hold) error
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
	addJob(w, jobs, func(ctx context.Context, job welcomeJob) error { return s.welcomeFirst(ctx, job, handle.Welcome) })
	addJob(w, jobs, func(ctx context.Context, job followUpJob) error { return handle.FollowUp(ctx, job.Slot) })
	addJob(w, jobs, func(ctx context.Context, job announceJob) error {
		defer s.ready.ring()
		return s.withHold(ctx, job.Session, Queued, handle.Announce)
	})
	addJob(w, jobs, func(ctx context.Context, job publishJob) error {
		return s.withHold(ctx, job.Session, Publishing, handle.Publish)
	})
	log := zerolog.Ctx(ctx)
	return river.NewClient(s.driver, &river.Config{
		ID:                s.holder.id,
		Queues:            map[string]river.QueueConfig{shortQueue: {MaxWorkers: shortWorkers}, slowQueue: {MaxWorkers: 1}},
		Workers:           jobs,
		Logger:            slog.New(zerolog.NewSlogHandler(log.Level(max(log.GetLevel(), zerolog.WarnLevel)))),
		FetchCooldown:     fetchCooldown,
		FetchPollInterval: pollEvery,
		JobTimeout:        shortJobTimeout,
		RetryPolicy:       doubling{},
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
			return river.JobSnooze(backoff(job.Attempt))
		}
		// River stores the error's text, which unlike the log's is not redacted.
		return errors.New("see the log")
	}))
}

// postponed is an error that knows when trying again can succeed. Waiting does not count as a try.
type postponed interface {
	error
	RetryAt() time.Time
}

// postponement returns how long an error asks to wait, if it does.
func postponement(err error) (time.Duration, bool) {
	later, ok := errors.AsType[postponed](err)
	if !ok {
		return 0, false
	}
	// All that wait for one moment must not come back at once.
	wait := max(0, time.Until(later.RetryAt()))
	return wait + rand.N(min(wait, maxBackoff)+time.Second), true //nolint:gosec // nothing secret
}

func backoff(try int) time.Duration { return min(time.Second<<min(try-1, 16), maxBackoff) }

type doubling struct{}

func (doubling) NextRetry(job *rivertype.JobRow) time.Time {
	return time.Now().Add(backoff(job.Attempt))
}
