package service

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/gorilla/mux"
	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/web"
	"github.com/paddock-app/paddock/webhook"
)

func (s *Service) routes(g *generation) (http.Handler, error) {
	router := mux.NewRouter()
	router.HandleFunc("/healthz", alive).Methods(http.MethodGet, http.MethodHead)
	router.HandleFunc("/readyz", s.ready).Methods(http.MethodGet, http.MethodHead)
	if s.part == Worker {
		return router, nil
	}
	var secrets []string
	for _, secret := range g.config.GitHub.WebhookSecrets {
		secrets = append(secrets, string(secret))
	}
	intake, err := webhook.NewHandler(secrets, s.store)
	if err != nil {
		return nil, err
	}
	pages, err := web.New(g.config, s.hub, s.store, g.dispatcher)
	if err != nil {
		return nil, err
	}
	router.NotFoundHandler = pages
	router.Handle("/webhook", s.metrics.Intake(intake)).Methods(http.MethodPost)
	return router, nil
}

func alive(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// ready answers whether a delivery could be stored now.
func (s *Service) ready(w http.ResponseWriter, r *http.Request) {
	ctx, stop := context.WithTimeout(r.Context(), 5*time.Second)
	defer stop()
	if err := s.store.Ping(ctx); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("not ready")
		http.Error(w, "the store is unavailable", http.StatusServiceUnavailable)
		return
	}
	alive(w, r)
}
