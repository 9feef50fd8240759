// Package metrics measures the service for Prometheus. No label holds the name of a repository or of
// a role: those are private, and have no bound.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// Metrics counts what one process does. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	deliveries *prometheus.HistogramVec
	jobs       *prometheus.CounterVec
	finished   *prometheus.CounterVec
	runs       *prometheus.HistogramVec
	waits      prometheus.Histogram
	cost       prometheus.Counter
	tokens     prometheus.Counter
	decisions  *prometheus.CounterVec
	configOK   prometheus.Gauge
}

// New returns metrics that also report the state of the store.
func New(db *store.Store) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newStoreStats(db))
	own := promauto.With(registry)
	long := []float64{1, 5, 15, 60, 180, 600, 1800, 3600, 7200}
	m := &Metrics{
		registry: registry,
		deliveries: own.NewHistogramVec(prometheus.HistogramOpts{
			Name: "paddock_delivery_seconds", Help: "Time to answer a delivery, by status.", Buckets: prometheus.DefBuckets,
		}, []string{"code"}),
		jobs: own.NewCounterVec(prometheus.CounterOpts{
			Name: "paddock_job_tries_total", Help: "Tries at jobs and runs, by whether they ended ok or will be repeated.",
		}, []string{"job", "result"}),
		finished: own.NewCounterVec(prometheus.CounterOpts{
			Name: "paddock_sessions_finished_total", Help: "Sessions published. One that is published again counts again.",
		}, []string{"mode", "outcome"}),
		runs: own.NewHistogramVec(prometheus.HistogramOpts{
			Name: "paddock_run_seconds", Help: "Time from preparing a workspace to the end of the agent.", Buckets: long,
		}, []string{"mode"}),
		waits: own.NewHistogram(prometheus.HistogramOpts{
			Name: "paddock_wait_seconds", Help: "Time from queueing a session to preparing its workspace.", Buckets: long,
		}),
		cost:   own.NewCounter(prometheus.CounterOpts{Name: "paddock_agent_cost_usd_total", Help: "Cost that agents reported."}),
		tokens: own.NewCounter(prometheus.CounterOpts{Name: "paddock_agent_tokens_total", Help: "Tokens that agents reported."}),
		decisions: own.NewCounterVec(prometheus.CounterOpts{
			Name: "paddock_decisions_total", Help: "Policy decisions of the runs that have ended.",
		}, []string{"verdict"}),
		configOK: own.NewGauge(prometheus.GaugeOpts{
			Name: "paddock_config_loaded", Help: "0 if the last reload of the operator's file was refused, and otherwise 1.",
		}),
	}
	m.configOK.Set(1)
	return m
}

// Handler serves GET /metrics. While the store is down it serves the rest.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	return mux
}

// Intake measures the handler of deliveries.
func (m *Metrics) Intake(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerDuration(m.deliveries, next)
}

// Reloaded records how a reload ended.
func (m *Metrics) Reloaded(err error) { m.configOK.Set(oneIf(err == nil)) }

// Tried records how a try at a job ended, and returns its error.
func (m *Metrics) Tried(job string, err error) error {
	result := "ok"
	if err != nil {
		result = "again"
	}
	m.jobs.WithLabelValues(job, result).Inc()
	return err
}

// Ran records a session whose run has ended.
func (m *Metrics) Ran(s *record.Session) {
	if s.Run.Turns == 0 {
		return
	}
	m.waits.Observe(s.Run.Started.Sub(s.Created).Seconds())
	m.runs.WithLabelValues(string(s.Role.Sandbox.Mode)).Observe(s.Run.Duration.Seconds())
	// An agent reports these, and a counter panics at a negative one.
	m.cost.Add(max(0, s.Run.Spent.CostUSD))
	m.tokens.Add(float64(max(0, s.Run.Spent.Tokens)))
	allowed, refused := s.Run.Decisions.UnlistedAllowed, s.Run.Decisions.UnlistedRefused
	for _, tally := range s.Run.Decisions.Tallies {
		if tally.Allowed {
			allowed += tally.Count
		} else {
			refused += tally.Count
		}
	}
	m.decisions.WithLabelValues("allowed").Add(float64(allowed))
	m.decisions.WithLabelValues("refused").Add(float64(refused))
}

// Finished records a session that has been published.
func (m *Metrics) Finished(s *record.Session) {
	m.finished.WithLabelValues(string(s.Role.Sandbox.Mode), string(s.Outcome)).Inc()
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
