package service

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/store"
)

// tendEvery is how often a worker tidies its data directory.
const tendEvery = time.Minute

func (s *Service) becomeWorker(ctx context.Context) (err error) {
	cfg := s.current().config
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return err
	}
	offer := s.machine.look(ctx, true).offer()
	s.worker, err = s.store.NewWorker(ctx, store.WorkerOptions{
		Capacity: cfg.Workers, Offer: offer, Lease: cfg.Lease, FirstRetry: min(cfg.Lease/30, time.Second), Drain: cfg.Drain,
	})
	if err == nil {
		s.machine.offer = s.worker.Offer
		s.log.Info().Interface("modes", offer.Modes).Int("workers", cfg.Workers).Msg("taking sessions")
	}
	return err
}

// work is the worker's part.
func (s *Service) work(ctx context.Context) error {
	tending, stop := context.WithCancel(ctx)
	var chores sync.WaitGroup
	defer chores.Wait()
	defer stop()
	chores.Go(func() { s.tidy(tending) })
	chores.Go(func() { s.tendEngine(tending) })
	chores.Go(func() { s.machine.watch(tending) })
	return s.worker.Work(ctx, s.handlers())
}

// pause waits, and reports whether ctx outlasted the wait.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
