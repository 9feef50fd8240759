package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
)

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
	return s.serveHTTP(ctx, listener, s.metrics.Handler())
}
