package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

// refreshRetry is how often a refresh that must wait looks whether it still has to.
const refreshRetry = time.Second

// pushes holds the latest push to each repository's default branch that has not been acted on.
type pushes struct {
	mu     sync.Mutex
	latest map[int64]webhook.Event
	added  chan struct{}
}

func newPushes() *pushes {
	return &pushes{latest: map[int64]webhook.Event{}, added: make(chan struct{}, 1)}
}

func (p *pushes) add(event webhook.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest[event.Repo.ID] = event
	select {
	case p.added <- struct{}{}:
	default:
	}
}

// take waits for a push, and returns false if ctx ends first.
func (p *pushes) take(ctx context.Context) (webhook.Event, bool) {
	for {
		p.mu.Lock()
		for id, event := range p.latest {
			delete(p.latest, id)
			p.mu.Unlock()
			return event, true
		}
		p.mu.Unlock()
		select {
		case <-ctx.Done():
			return webhook.Event{}, false
		case <-p.added:
		}
	}
}

// serve calls refresh for each of a push's roles, one at a time, until ctx ends. Before each call it waits
// until no session is queued and the service is not paused.
func (p *pushes) serve(ctx context.Context, stats func(context.Context) (store.Stats, error), roles func(repoID int64) []string, refresh func(push webhook.Event, role string)) {
	idle := func() bool {
		now, err := stats(ctx)
		return err == nil && now.Queued == 0 && now.Paused.IsZero()
	}
	for push, ok := p.take(ctx); ok; push, ok = p.take(ctx) {
		for _, role := range roles(push.Repo.ID) {
			for !idle() {
				if !sleep(ctx, refreshRetry) {
					return
				}
			}
			refresh(push, role)
		}
	}
}

// refresh prepares workspaces again after pushes. One that is lost or fails is made by the next session.
func (w *worker) refresh(ctx context.Context) {
	if err := w.current().sessions.RemoveRefreshes(); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("what an interrupted refresh left remains")
	}
	roles := func(repoID int64) []string { return w.current().sessions.PreparedRoles(repoID) }
	w.pushes.serve(ctx, w.store.Stats, roles, func(push webhook.Event, role string) {
		c := w.current()
		defer w.cleaner.spare(push.Repo.ID)()
		err := errors.Join(c.sessions.Refresh(ctx, push.Installation, push.Repo, role), c.sessions.Prune())
		if err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Str("repo", push.Repo.FullName()).Str("role", role).Msg("a prepared workspace was not refreshed")
		}
	})
}
