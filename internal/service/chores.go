package service

import (
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

// afterPanic is the pause before a chore that panicked starts again.
const afterPanic = time.Minute

// startChores runs each chore in the background. stop ends their context, and waits for them. A chore that
// panics starts again, since the end of the process would interrupt every agent.
func startChores(ctx context.Context, chores ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, chore := range chores {
		running.Go(func() {
			for panics(ctx, chore) {
				if !sleep(ctx, afterPanic) {
					return
				}
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func panics(ctx context.Context, chore func(context.Context)) (panicked bool) {
	defer func() {
		if cause := recover(); cause != nil {
			panicked = true
			zerolog.Ctx(ctx).Error().Msgf("a background task will start again after a panic: %v\n%s", cause, debug.Stack())
		}
	}()
	chore(ctx)
	return false
}

// warn logs a chore's error, unless that comes of a shutdown.
func warn(ctx context.Context, err error, consequence string) {
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg(consequence)
	}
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
