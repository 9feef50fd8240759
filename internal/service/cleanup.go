package service

import (
	"context"
	"errors"
	"time"
)

// cleanUp removes the files of sessions that were interrupted here and have since ended, and whatever
// the janitor finds due: at once, and then from time to time until ctx ends.
func (s *Service) cleanUp(ctx context.Context) {
	for {
		c := s.current()
		if err := errors.Join(c.sessions.Sweep(ctx), s.janitor.Clean(ctx, janitorSettings(c.config)), c.sessions.Prune()); err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("some of what is due to be deleted remains")
		}
		select {
		case <-ctx.Done():
			return
		case <-s.cleanUpNow:
		case <-time.After(min(cleanUpEvery, 2*c.config.Lease)):
		}
	}
}

func (s *Service) cleanUpSoon() {
	select {
	case s.cleanUpNow <- struct{}{}:
	default:
	}
}
