package service

import (
	"net/http"

	"github.com/gorilla/mux"

	"github.com/paddock-app/paddock/internal/service/web"
	"github.com/paddock-app/paddock/webhook"
)

func (s *Service) routes(c *components) (http.Handler, error) {
	router := mux.NewRouter()
	router.HandleFunc("/healthz", alive).Methods(http.MethodGet, http.MethodHead)
	router.HandleFunc("/readyz", ready(s.store.Ping, s.machine.ready)).Methods(http.MethodGet, http.MethodHead)
	if s.part == Worker {
		return router, nil
	}
	var secrets []string
	for _, secret := range c.config.GitHub.WebhookSecrets {
		secrets = append(secrets, string(secret))
	}
	intake, err := webhook.NewHandler(secrets, s.store.Deliveries)
	if err != nil {
		return nil, err
	}
	pages, err := web.New(webSettings(c.config), s.github, s.store, c.dispatcher)
	if err != nil {
		return nil, err
	}
	router.NotFoundHandler = pages
	router.Handle("/webhook", s.metrics.Intake(intake)).Methods(http.MethodPost)
	return router, nil
}
