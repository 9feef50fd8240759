// Package service is `paddock serve`: it joins the webhook, the store and the jobs.
package service

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/disk"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/service/janitor"
	"github.com/paddock-app/paddock/internal/service/metrics"
	"github.com/paddock-app/paddock/internal/store"
)

// Service is a Paddock that is ready to serve. The caller must Close it.
type Service struct {
	components atomic.Pointer[components]

	log     Logger
	metrics *metrics.Metrics
	// key is the App's, as the client has it.
	key     []byte
	github  *github.Client
	store   *store.Store
	part    Part
	machine *machine
	// worker is nil in the Web part.
	worker *worker
}

// New opens the store and takes over whatever an earlier process left unfinished. It asks nothing
// of GitHub, so the service starts, and accepts deliveries, during an outage.
func New(ctx context.Context, cfg *config.Config, part Part, log Logger) (*Service, error) {
	if err := cfg.CheckServe(); err != nil {
		return nil, err
	}
	clientConfig, err := github.LoadConfig(cfg)
	if err != nil {
		return nil, err
	}
	s, reserve := &Service{part: part, log: log, key: clientConfig.PrivateKey}, disk.Open(cfg.DataDir)
	s.machine = &machine{config: func() *config.Config { return s.current().config }, diskReady: reserve.Ready}
	if s.store, err = store.Open(ctx, cfg.DataDir, string(cfg.Database)); err != nil {
		return nil, err
	}
	if err := s.store.LeftBehind(ctx); err != nil {
		log.Warn().Msg(err.Error())
	}
	clientConfig.RateLimits = s.store.RateLimits(cfg.GitHub.WriteLimits)
	s.github, err = github.New(clientConfig)
	if err == nil {
		s.metrics = metrics.New(s.store)
		err = s.applyConfig(cfg)
	}
	if err == nil && part != Web {
		s.worker = &worker{
			current: s.current, store: s.store, metrics: s.metrics, machine: s.machine, reserve: reserve, pushes: newPushes(),
			cleaner: &cleaner{current: s.current, janitor: janitor.New(s.store), wake: make(chan struct{}, 1)},
		}
		err = s.worker.join(log.WithContext(ctx))
	}
	if err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	return s, nil
}

// Close releases the store.
func (s *Service) Close() error {
	s.github.Close()
	err := s.store.Close()
	if s.worker != nil {
		err = errors.Join(err, s.worker.queue.Close())
	}
	return err
}

// Serve does the service's part until ctx ends, and then drains. Only a Worker may have no listener.
func (s *Service) Serve(ctx context.Context, listener net.Listener) error {
	routes := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.current().routes.ServeHTTP(w, r) })
	group, ctx := errgroup.WithContext(s.log.WithContext(ctx))
	if listener != nil {
		group.Go(func() error { return serveHTTP(ctx, listener, routes) })
		s.log.Info().Stringer("address", listener.Addr()).Msg("listening")
	}
	group.Go(func() error { return s.serveMetrics(ctx) })
	if s.part != Worker {
		defer startChores(ctx, redeliverer{s.github, s.store, s.current().config.Lease}.run)()
	}
	if s.part != Web {
		group.Go(func() error { return s.worker.work(ctx) })
	}
	return group.Wait()
}

// Part is what one process does of the service's work. It is the value of `serve --only`.
type Part string

// The parts.
const (
	All Part = ""
	// Web receives deliveries and serves the pages.
	Web Part = "web"
	// Worker does the jobs and runs the sessions. It answers only health checks.
	Worker Part = "worker"
)

func (p Part) String() string { return string(p) }

// Type names the flag's value in the help.
func (Part) Type() string { return "web|worker" }

// Set reads the flag.
func (p *Part) Set(text string) error {
	if *p = Part(text); *p != Web && *p != Worker {
		return errors.New("use web or worker, or leave it out to do both")
	}
	return nil
}
