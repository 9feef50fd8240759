// Package service is `paddock serve`: it joins the webhook, the store and the jobs.
package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/dispatch"
	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/publish"
	"github.com/paddock-app/paddock/internal/session"
	"github.com/paddock-app/paddock/internal/store"
)

// shutdownTime is how long the requests in flight get to finish.
const shutdownTime = 10 * time.Second

// Service is a Paddock that is ready to serve. The caller must Close it.
type Service struct {
	config *config.Config
	log    zerolog.Logger
	hub    *hub.Hub
	store  *store.Store
	worker *store.Worker

	dispatcher *dispatch.Dispatcher
	host       *session.Host
	publisher  *publish.Publisher
}

// New opens the store and takes over whatever an earlier process left unfinished. It asks nothing
// of GitHub, so the service starts, and accepts deliveries, during an outage.
func New(ctx context.Context, cfg *config.Config, log zerolog.Logger) (*Service, error) {
	if err := cfg.CheckServe(); err != nil {
		return nil, err
	}
	key, err := os.ReadFile(cfg.GitHub.PrivateKeyFile)
	if err != nil {
		return nil, fmt.Errorf("github.private_key_file: %w", err)
	}
	s := &Service{config: cfg, log: log}
	s.hub, err = hub.New(hub.Config{
		URL: cfg.GitHub.URL, APIURL: cfg.GitHub.APIURL, CAFile: cfg.CAFile, AppID: cfg.GitHub.AppID, PrivateKey: key,
	})
	if err != nil {
		return nil, err
	}
	if s.store, err = store.Open(ctx, cfg.DataDir); err != nil {
		return nil, err
	}
	if s.worker, err = s.store.NewWorker(ctx); err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	secrets := ownSecrets(cfg)
	s.dispatcher = &dispatch.Dispatcher{Config: cfg, Hub: s.hub, Store: s.store}
	s.publisher = &publish.Publisher{Config: cfg, Hub: s.hub, Store: s.store, Secrets: secrets}
	s.host = &session.Host{Config: cfg, Hub: s.hub, Store: s.store, Secrets: secrets, Announcer: s.publisher}
	return s, nil
}

// Close releases the store.
func (s *Service) Close() error {
	s.hub.Close()
	return errors.Join(s.store.Close(), s.worker.Close())
}

// Serve answers on listener and does jobs until ctx ends, and then drains both.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	ctx = s.log.WithContext(ctx)
	routes, err := s.routes()
	if err != nil {
		return err
	}
	requests := context.WithoutCancel(ctx)
	server := &http.Server{
		Handler:           routes,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    32 << 10,
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		deadline, stop := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
		defer stop()
		if server.Shutdown(deadline) != nil {
			return server.Close()
		}
		return nil
	})
	group.Go(func() error { return s.work(ctx) })
	group.Go(func() error {
		s.tendEngine(ctx)
		return nil
	})
	s.log.Info().Stringer("address", listener.Addr()).Msg("listening")
	return group.Wait()
}

func (s *Service) work(ctx context.Context) error {
	if err := s.host.Sweep(ctx); err != nil {
		s.log.Warn().Err(err).Msg("some of an earlier process's leftovers remain")
	}
	return s.worker.Work(ctx, s.config.Workers, store.Handlers{
		Dispatch: s.dispatcher.Dispatch,
		FollowUp: s.dispatcher.FollowUp,
		Announce: s.host.Announce,
		Run:      s.host.Run,
		Publish:  s.publisher.Publish,
	})
}
