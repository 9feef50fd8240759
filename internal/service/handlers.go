package service

import (
	"context"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

// handlers pass each job to the current components, and count its result.
func (s *Service) handlers() store.Handlers {
	return store.Handlers{
		Dispatch: s.dispatch,
		CreateLabels: func(ctx context.Context, event webhook.Event) error {
			return s.metrics.Tried("welcome", s.current().dispatcher.CreateLabels(ctx, event))
		},
		FollowUp: func(ctx context.Context, slot record.Slot) error {
			return s.metrics.Tried("follow_up", s.current().dispatcher.FollowUp(ctx, slot))
		},
		Announce: func(ctx context.Context, lease *store.Lease) error {
			return s.metrics.Tried("announce", s.current().sessions.Announce(ctx, lease))
		},
		Run:     s.run,
		Publish: s.publish,
	}
}

func (s *Service) dispatch(ctx context.Context, event webhook.Event) error {
	if event.Kind == webhook.Uninstalled || event.Kind == webhook.ReposRemoved || event.Kind == webhook.RepoDeleted {
		defer s.cleanUpSoon()
	}
	if event.Kind == webhook.BranchPushed && event.Branch == event.Repo.DefaultBranch {
		s.pushes.add(event)
	}
	return s.metrics.Tried("dispatch", s.current().dispatcher.Dispatch(ctx, event))
}

func (s *Service) run(ctx context.Context, lease *store.Lease) error {
	c := s.current()
	defer s.janitor.Use(janitorSettings(c.config), lease.Session.Repo.ID)()
	err := c.sessions.Run(ctx, lease)
	if lease.Session.Run.Setup.Cache.Saved {
		s.cleanUpSoon() // The workspace that it replaced takes room.
	}
	if reopened := !lease.Session.Finished.IsZero(); err == nil && !reopened {
		s.metrics.Ran(lease.Session)
	}
	return s.metrics.Tried("run", err)
}

func (s *Service) publish(ctx context.Context, lease *store.Lease) error {
	if lease.Session.CancelReason != "" {
		defer s.cleanUpSoon() // It may have been the last to use a removed repository's files.
	}
	c := s.current()
	defer s.janitor.Use(janitorSettings(c.config), lease.Session.Repo.ID)()
	err := c.publisher.Publish(ctx, lease)
	if err == nil {
		s.metrics.Finished(lease.Session)
	}
	return s.metrics.Tried("publish", err)
}
