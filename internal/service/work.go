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
	modes := s.usableModes(ctx)
	s.worker, err = s.store.NewWorker(ctx, store.WorkerOptions{
		Places: s.config.Workers, Modes: modes, Lease: s.config.Lease, Drain: s.config.Drain,
	})
	if err == nil {
		s.log.Info().Interface("modes", modes).Int("workers", s.config.Workers).Msg("taking sessions")
	}
	return err
}

func (s *Service) usableModes(ctx context.Context) []sandbox.Mode {
	ctx, stop := context.WithTimeout(ctx, trialTime)
	defer stop()
	var engine *sandbox.Engine
	if s.config.UsesEngine() {
		engine = new(s.config.Engine())
	}
	// Without the directory no jail is offered, and no session could have a workspace either.
	dir := filepath.Join(s.config.DataDir, "trials")
	_ = os.MkdirAll(dir, 0o700)
	defer os.RemoveAll(dir)
	return sandbox.UsableModes(ctx, dir, engine)
}

// work is the worker's part.
func (s *Service) work(ctx context.Context) error {
	s.sweep(ctx)
	tending, stop := context.WithCancel(ctx)
	var chores sync.WaitGroup
	defer chores.Wait()
	defer stop()
	chores.Go(func() { s.tendEngine(tending) })
	chores.Go(func() {
		for pause(tending, min(tendEvery, 2*s.config.Lease)) {
			s.sweep(tending)
			if modes := s.usableModes(tending); tending.Err() == nil {
				s.worker.Offer(modes)
			}
		}
	})
	return s.worker.Work(ctx, store.Handlers{
		Dispatch: s.dispatcher.Dispatch,
		FollowUp: s.dispatcher.FollowUp,
		Announce: s.host.Announce,
		Run:      s.host.Run,
		Publish:  s.publisher.Publish,
	})
}

// sweep removes the directories of the sessions that were interrupted here and have since ended.
func (s *Service) sweep(ctx context.Context) {
	if err := s.host.Sweep(ctx); err != nil && ctx.Err() == nil {
		s.log.Warn().Err(err).Msg("some of the interrupted sessions' files remain")
	}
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
