package service

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/service/janitor"
	"github.com/paddock-app/paddock/sandbox"
)

// cleanUpEvery is how often a worker cleans up its data directory.
const cleanUpEvery = time.Minute

// cleaner removes what a worker no longer needs from its data directory, the store and the Docker engine.
type cleaner struct {
	current func() *components
	janitor *janitor.Janitor
	wake    chan struct{}
}

// cleanUp removes the files of sessions that were interrupted here and have since ended, and whatever
// the janitor finds due: at once, and then from time to time until ctx ends.
func (c *cleaner) cleanUp(ctx context.Context) {
	for {
		now := c.current()
		err := errors.Join(now.sessions.Sweep(ctx), c.janitor.Clean(ctx, janitorSettings(now.config)), now.sessions.Prune())
		warn(ctx, err, "some of what is due to be deleted remains")
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		case <-time.After(min(cleanUpEvery, 2*now.config.Lease)):
		}
	}
}

// soon brings the next clean-up forward.
func (c *cleaner) soon() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// spare keeps a repository's mirror and caches in place until release is called.
func (c *cleaner) spare(repoID int64) (release func()) {
	return c.janitor.Use(janitorSettings(c.current().config), repoID)
}

// cleanEngine removes the containers that a dead process left, and the built images that have gone
// unused: at once, and then from time to time until ctx ends. Sessions need not wait for it, since
// it leaves a living process's containers alone.
func (c *cleaner) cleanEngine(ctx context.Context) {
	for {
		cfg := c.current().config
		if cfg.UsesEngine() {
			warn(ctx, sweepEngine(ctx, cfg.Engine(), cfg.Docker.KeepBuilt), "leftovers may remain on the Docker engine")
		}
		if !sleep(ctx, min(cfg.Docker.KeepBuilt, time.Hour)) {
			return
		}
	}
}

func sweepEngine(ctx context.Context, engine sandbox.Engine, keep time.Duration) error {
	containers, err := engine.Sweep(ctx)
	if err != nil {
		return err
	}
	images, err := engine.Prune(ctx, keep)
	if containers+len(images) > 0 {
		zerolog.Ctx(ctx).Info().Int("containers", containers).Strs("images", images).Msg("removed from the Docker engine")
	}
	return err
}
