package service

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/store"
)

// cleanUpEvery is how often a worker cleans up its data directory.
const cleanUpEvery = time.Minute

func (s *Service) becomeWorker(ctx context.Context) (err error) {
	cfg := s.current().config
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return err
	}
	offer := s.machine.check(ctx, true).offer()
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
	background, stop := context.WithCancel(ctx)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	defer stop()
	tasks.Go(func() { s.cleanUp(background) })
	tasks.Go(func() { s.refresh(background) })
	tasks.Go(func() { s.cleanEngine(background) })
	tasks.Go(func() { s.machine.watch(background) })
	tasks.Go(func() { s.surveySchedules(background) })
	tasks.Go(func() { s.runSchedules(background) })
	return s.worker.Work(ctx, s.handlers())
}

// sleep waits, and returns false if ctx ends first.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
