package service

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"
)

const (
	headerTime     = 10 * time.Second
	maxHeaderBytes = 32 << 10
	// shutdownTime is how long the requests in flight get to finish.
	shutdownTime = 10 * time.Second
)

// serveHTTP answers on listener until ctx ends and the requests in flight have.
func (s *Service) serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	requests := context.WithoutCancel(ctx)
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: headerTime,
		ReadTimeout:       stallTime,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
	}
	crowded := s.log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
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
