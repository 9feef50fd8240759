package service

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/dispatch"
	"github.com/paddock-app/paddock/internal/jobs/enrolment"
	"github.com/paddock-app/paddock/internal/jobs/publish"
	"github.com/paddock-app/paddock/internal/jobs/session"
	"github.com/paddock-app/paddock/internal/store"
)

// components are built from one reading of the operator's file. A request or a job keeps those with
// which it began, even across a reload.
type components struct {
	config     *config.Config
	dispatcher *dispatch.Dispatcher
	sessions   *session.Worker
	publisher  *publish.Publisher
	routes     http.Handler
}

// NewDispatcher returns the dispatcher for one reading of the operator's file. It needs no running service.
func NewDispatcher(cfg *config.Config, client *github.Client, db *store.Store) *dispatch.Dispatcher {
	enrolled := &enrolment.Checker{Config: cfg, GitHub: client, Store: db}
	return &dispatch.Dispatcher{Settings: dispatchSettings(cfg), GitHub: client, Store: db, Enrolment: enrolled}
}

func (s *Service) current() *components { return s.components.Load() }

// applyConfig makes cfg the one for whatever begins from now on.
func (s *Service) applyConfig(cfg *config.Config) (err error) {
	// Earlier secrets stay in the set: running sessions still use them.
	secrets := s.log.secrets
	cfg.AddSecretsTo(secrets)
	dispatcher := NewDispatcher(cfg, s.github, s.store)
	enrolled := dispatcher.Enrolment
	c := &components{
		config:     cfg,
		dispatcher: dispatcher,
		publisher:  &publish.Publisher{Settings: publishSettings(cfg), GitHub: s.github, Store: s.store, Enrolment: enrolled, Secrets: secrets, Machine: s.machine},
	}
	c.sessions = &session.Worker{
		Settings: sessionSettings(cfg, func() *config.Config { return s.current().config }), GitHub: s.github, Store: s.store, Enrolment: enrolled, Secrets: secrets, Reports: c.publisher, Machine: s.machine,
	}
	if c.routes, err = s.routes(c); err == nil {
		s.components.Store(c)
	}
	return err
}

// Reload reads the operator's file again, and logs what came of that. If the file is not valid,
// nothing changes. Calls must not overlap.
func (s *Service) Reload() {
	cfg, pinned, err := s.current().config.Reload()
	if err == nil {
		err = s.rotateKey(cfg)
	}
	if err == nil {
		err = s.applyConfig(cfg)
	}
	if s.metrics.Reloaded(err); err != nil {
		s.log.Error().Err(err).Msg("reload refused: the earlier settings stay in force")
		return
	}
	for _, warning := range cfg.Warnings() {
		s.log.Warn().Msg(warning.String())
	}
	if len(pinned) > 0 {
		s.log.Warn().Strs("keys", pinned).Msg("these changes need a restart")
	}
	s.log.Info().Str("file", cfg.Path).Msg("reloaded")
	if s.worker != nil {
		s.worker.cleaner.soon()
	}
}

// rotateKey has the client take the App's key from cfg, if that is another.
func (s *Service) rotateKey(cfg *config.Config) error {
	const askingTime = 10 * time.Second
	client, err := github.LoadConfig(cfg)
	if err != nil || bytes.Equal(client.PrivateKey, s.key) {
		return err
	}
	ctx, stop := context.WithTimeout(context.Background(), askingTime)
	defer stop()
	if err := s.github.RotateKey(ctx, client.PrivateKey); err != nil {
		return fmt.Errorf("github.private_key_file: %w", err)
	}
	s.key = client.PrivateKey
	s.log.Info().Msg("the App's new key is in use")
	return nil
}
