package service

import (
	"context"
	"errors"
	"time"
)

// tidy removes the files of sessions that were interrupted here and have since ended, and whatever
// the janitor finds due: at once, and then from time to time until ctx ends.
func (s *Service) tidy(ctx context.Context) {
	for {
		g := s.current()
		if err := errors.Join(g.sessions.Sweep(ctx), s.janitor.Tend(ctx, janitorSettings(g.config))); err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Msg("some of what is due to be deleted remains")
		}
		select {
		case <-ctx.Done():
			return
		case <-s.untidy:
		case <-time.After(min(tendEvery, 2*g.config.Lease)):
		}
	}
}

func (s *Service) tidySoon() {
	select {
	case s.untidy <- struct{}{}:
	default:
	}
}
