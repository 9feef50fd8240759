package service

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	// tendEvery is how often a worker looks at its own machine.
	tendEvery = time.Minute
	trialTime = 20 * time.Second
)

func (s *Service) becomeWorker(ctx context.Context) (err error) {
	cfg, modes := s.current().config, s.usableModes(ctx)
	s.worker, err = s.store.NewWorker(ctx, store.WorkerOptions{
		Places: cfg.Workers, Modes: modes, Lease: cfg.Lease, Drain: cfg.Drain,
	})
	if err == nil {
		s.log.Info().Interface("modes", modes).Int("workers", cfg.Workers).Msg("taking sessions")
	}
	return err
}

func (s *Service) usableModes(ctx context.Context) []sandbox.Mode {
	ctx, stop := context.WithTimeout(ctx, trialTime)
	defer stop()
	cfg := s.current().config
	var engine *sandbox.Engine
	if cfg.UsesEngine() {
		engine = new(cfg.Engine())
	}
	// Without the directory no jail is offered, and no session could have a workspace either.
	dir := filepath.Join(cfg.DataDir, "trials")
	_ = os.MkdirAll(dir, 0o700)
	defer os.RemoveAll(dir)
	return sandbox.UsableModes(ctx, dir, engine)
}

// work is the worker's part.
func (s *Service) work(ctx context.Context) error {
	tending, stop := context.WithCancel(ctx)
	var chores sync.WaitGroup
	defer chores.Wait()
	defer stop()
	chores.Go(func() { s.tidy(tending) })
	chores.Go(func() { s.tendEngine(tending) })
	chores.Go(func() {
		for pause(tending, min(tendEvery, 2*s.current().config.Lease)) {
			if modes := s.usableModes(tending); tending.Err() == nil {
				s.worker.Offer(modes)
			}
		}
	})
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
