package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/gorilla/mux"
	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/service/web"
	"github.com/paddock-app/paddock/webhook"
)

const (
	headerTime     = 10 * time.Second
	maxHeaderBytes = 32 << 10
	// shutdownTime is how long the requests in flight get to finish.
	shutdownTime = 10 * time.Second
)

// serveHTTP answers on listener until ctx ends and the requests in flight have.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	requests := context.WithoutCancel(ctx)
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTime,
		ReadTimeout:       stallTime,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
	}
	crowded := zerolog.Ctx(ctx).Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	failed := make(chan error, 1)
	go func() {
		failed <- server.Serve(&guardedListener{Listener: listener, most: maxConnections, stall: stallTime, evicted: func() {
			crowded.Warn().Int("limit", maxConnections).Msg("too many connections: the oldest are being closed")
		}})
	}()
	select {
	case err := <-failed:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	deadline, stop := context.WithTimeout(requests, shutdownTime)
	defer stop()
	if server.Shutdown(deadline) != nil {
		return server.Close()
	}
	return nil
}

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

// serveMetrics answers at metrics_listen, if that is set, until ctx ends.
func (s *Service) serveMetrics(ctx context.Context) error {
	cfg := s.current().config
	if cfg.MetricsListen == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.MetricsListen)
	switch {
	case s.part == Worker && errors.Is(err, syscall.EADDRINUSE):
		// As when it shares a machine and a file with the web part.
		s.log.Warn().Err(err).Msg("this worker serves no metrics; give it its own metrics_listen for that")
		return nil
	case err != nil:
		return fmt.Errorf("%w; change metrics_listen in %s", err, cfg.Path)
	}
	s.log.Info().Str("url", "http://"+listener.Addr().String()+"/metrics").Msg("serving metrics")
	return serveHTTP(ctx, listener, s.metrics.Handler())
}
