package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// storeStats reads the store at each scrape, so every process reports the same values.
type storeStats struct {
	store *store.Store

	up, sessions, oldest, paused, workers, capacity, jobs, failing *prometheus.Desc
}

func newStoreStats(db *store.Store) *storeStats {
	gauge := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, labels, nil)
	}
	return &storeStats{
		store:    db,
		up:       gauge("paddock_store_up", "1 if the store answered this scrape. The other gauges of the store are missing if not."),
		sessions: gauge("paddock_sessions", "Unfinished sessions.", "state"),
		oldest:   gauge("paddock_oldest_queued_seconds", "Age of the oldest queued session."),
		paused:   gauge("paddock_paused", "1 between paddock pause and paddock resume."),
		workers:  gauge("paddock_workers", "Worker processes that are alive."),
		capacity: gauge("paddock_worker_places", "Sessions that they can run at once."),
		jobs:     gauge("paddock_jobs", "Unfinished jobs."),
		failing:  gauge("paddock_jobs_failing", "Jobs that wait for another try after a failure."),
	}
}

func (c *storeStats) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{c.up, c.sessions, c.oldest, c.paused, c.workers, c.capacity, c.jobs, c.failing} {
		to <- desc
	}
}

func (c *storeStats) Collect(to chan<- prometheus.Metric) {
	send := func(desc *prometheus.Desc, value float64, labels ...string) {
		to <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Second)
	defer stop()
	now, err := c.store.Stats(ctx)
	if send(c.up, oneIf(err == nil)); err != nil {
		return
	}
	send(c.sessions, float64(now.Queued), string(record.Queued))
	send(c.sessions, float64(now.Running), string(record.Running))
	send(c.sessions, float64(now.Publishing), string(record.Publishing))
	send(c.oldest, oneIf(now.Queued > 0)*time.Since(now.OldestQueued).Seconds())
	send(c.paused, oneIf(!now.Paused.IsZero()))
	send(c.workers, float64(now.Workers))
	send(c.capacity, float64(now.Capacity))
	send(c.jobs, float64(now.Jobs))
	send(c.failing, float64(now.FailingJobs))
}
