// Package service is `paddock serve`: it joins the webhook, the store and the jobs.
package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/dispatch"
	"github.com/paddock-app/paddock/internal/hub"
	"github.com/paddock-app/paddock/internal/publish"
	"github.com/paddock-app/paddock/internal/session"
	"github.com/paddock-app/paddock/internal/store"
)

// Service is a Paddock that is ready to serve. The caller must Close it.
type Service struct {
	config *config.Config
	log    zerolog.Logger
	hub    *hub.Hub
	store  *store.Store
	part   Part
	// worker is nil in the Web part.
	worker *store.Worker

	dispatcher *dispatch.Dispatcher
	host       *session.Host
	publisher  *publish.Publisher
}

// New opens the store and takes over whatever an earlier process left unfinished. It asks nothing
// of GitHub, so the service starts, and accepts deliveries, during an outage.
func New(ctx context.Context, cfg *config.Config, part Part, log zerolog.Logger) (*Service, error) {
	if err := cfg.CheckServe(); err != nil {
		return nil, err
	}
	key, err := os.ReadFile(cfg.GitHub.PrivateKeyFile)
	if err != nil {
		return nil, fmt.Errorf("github.private_key_file: %w", err)
	}
	s := &Service{config: cfg, part: part, log: log}
	if s.store, err = store.Open(ctx, cfg.DataDir, string(cfg.Database)); err != nil {
		return nil, err
	}
	s.hub, err = hub.New(hub.Config{
		URL: cfg.GitHub.URL, APIURL: cfg.GitHub.APIURL, CAFile: cfg.CAFile, AppID: cfg.GitHub.AppID, PrivateKey: key,
		Ledger: s.store.Ledger(cfg.GitHub.WriteLimits),
	})
	if err == nil && part != Web {
		err = s.becomeWorker(log.WithContext(ctx))
	}
	if err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	secrets := cfg.Secrets()
	s.dispatcher = &dispatch.Dispatcher{Config: cfg, Hub: s.hub, Store: s.store}
	s.publisher = &publish.Publisher{Config: cfg, Hub: s.hub, Store: s.store, Secrets: secrets}
	s.host = &session.Host{Config: cfg, Hub: s.hub, Store: s.store, Secrets: secrets, Announcer: s.publisher}
	return s, nil
}

// Close releases the store.
func (s *Service) Close() error {
	s.hub.Close()
	err := s.store.Close()
	if s.worker != nil {
		err = errors.Join(err, s.worker.Close())
	}
	return err
}

// Serve does the service's part until ctx ends, and then drains. Only a Worker may have no listener.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	routes, err := s.routes()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(s.log.WithContext(ctx))
	if listener != nil {
		group.Go(func() error { return s.serveHTTP(ctx, listener, routes) })
		s.log.Info().Stringer("address", listener.Addr()).Msg("listening")
	}
	if s.part != Worker {
		group.Go(func() error {
			s.redeliver(ctx)
			return nil
		})
	}
	if s.part != Web {
		group.Go(func() error { return s.work(ctx) })
	}
	return group.Wait()
}
