package service

import (
	"context"
	"time"

	"github.com/paddock-app/paddock/sandbox"
)

// cleanEngine removes the containers that a dead process left, and the built images that have gone
// unused: at once, and then from time to time until ctx ends. Sessions need not wait for it, since
// it leaves a living process's containers alone.
func (s *Service) cleanEngine(ctx context.Context) {
	for {
		cfg := s.current().config
		if cfg.UsesEngine() {
			s.cleanEngineOnce(ctx, cfg.Engine(), cfg.Docker.KeepBuilt)
		}
		if !sleep(ctx, min(cfg.Docker.KeepBuilt, time.Hour)) {
			return
		}
	}
}

func (s *Service) cleanEngineOnce(ctx context.Context, engine sandbox.Engine, keep time.Duration) {
	var images []string
	containers, err := engine.Sweep(ctx)
	if err == nil {
		images, err = engine.Prune(ctx, keep)
	}
	if err != nil && ctx.Err() == nil {
		s.log.Warn().Err(err).Msg("leftovers may remain on the Docker engine")
	} else if containers+len(images) > 0 {
		s.log.Info().Int("containers", containers).Strs("images", images).Msg("removed from the Docker engine")
	}
}
