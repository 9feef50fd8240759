package service

import (
	"context"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/confine/disk"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/service/metrics"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

// worker is the part of the service that does jobs and runs sessions.
type worker struct {
	current func() *components
	store   *store.Store
	metrics *metrics.Metrics
	machine *machine
	// reserve keeps sessions from filling the data directory's volume.
	reserve *disk.Reserve
	cleaner *cleaner
	pushes  *pushes
	// queue is nil until join has returned.
	queue *store.Worker
}

// join takes the data directory, and offers the machine's modes to the store.
func (w *worker) join(ctx context.Context) (err error) {
	cfg := w.current().config
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return err
	}
	offer := w.machine.check(ctx, true).offer()
	w.queue, err = w.store.NewWorker(ctx, store.WorkerOptions{
		Capacity: cfg.Workers, Offer: offer, Lease: cfg.Lease, FirstRetry: min(cfg.Lease/30, time.Second), Drain: cfg.Drain,
	})
	if err == nil {
		w.machine.offer = w.queue.Offer
		zerolog.Ctx(ctx).Info().Interface("modes", offer.Modes).Int("workers", cfg.Workers).Msg("taking sessions")
	}
	return err
}

// work goes on until ctx ends and the last session has drained. The reserve is enforced for all that time.
func (w *worker) work(ctx context.Context) error {
	defer startChores(context.WithoutCancel(ctx), w.reserve.Keep)()
	ctx = w.reserve.WithContext(ctx)
	schedules := scheduler{w.current, w.store}
	defer startChores(ctx, w.cleaner.cleanUp, w.cleaner.cleanEngine, w.refresh, w.machine.watch, schedules.survey, schedules.runDue)()
	return w.queue.Work(ctx, w.handlers())
}

// handlers pass each job to the current components, and count its result.
func (w *worker) handlers() store.Handlers {
	return store.Handlers{
		Dispatch: w.dispatch,
		CreateLabels: func(ctx context.Context, event webhook.Event) error {
			return w.metrics.Tried("welcome", w.current().dispatcher.CreateLabels(ctx, event))
		},
		FollowUp: func(ctx context.Context, slot record.Slot) error {
			return w.metrics.Tried("follow_up", w.current().dispatcher.FollowUp(ctx, slot))
		},
		Announce: func(ctx context.Context, lease *store.Lease) error {
			return w.metrics.Tried("announce", w.current().sessions.Announce(ctx, lease))
		},
		Run:     w.run,
		Publish: w.publish,
	}
}

func (w *worker) dispatch(ctx context.Context, event webhook.Event) error {
	if event.Kind == webhook.Uninstalled || event.Kind == webhook.ReposRemoved || event.Kind == webhook.RepoDeleted {
		defer w.cleaner.soon()
	}
	if event.Kind == webhook.BranchPushed && event.Branch == event.Repo.DefaultBranch {
		w.pushes.add(event)
	}
	return w.metrics.Tried("dispatch", w.current().dispatcher.Dispatch(ctx, event))
}

func (w *worker) run(ctx context.Context, lease *store.Lease) error {
	defer w.cleaner.spare(lease.Session.Repo.ID)()
	err := w.current().sessions.Run(ctx, lease)
	if lease.Session.Run.Setup.Cache.Saved {
		w.cleaner.soon() // The workspace that it replaced takes room.
	}
	if reopened := !lease.Session.Finished.IsZero(); err == nil && !reopened {
		w.metrics.Ran(lease.Session)
	}
	return w.metrics.Tried("run", err)
}

func (w *worker) publish(ctx context.Context, lease *store.Lease) error {
	if lease.Session.CancelReason != "" {
		defer w.cleaner.soon() // It may have been the last to use a removed repository's files.
	}
	defer w.cleaner.spare(lease.Session.Repo.ID)()
	err := w.current().publisher.Publish(ctx, lease)
	if err == nil {
		w.metrics.Finished(lease.Session)
	}
	return w.metrics.Tried("publish", err)
}
