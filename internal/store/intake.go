package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/paddock-app/paddock/webhook"
)

const (
	maxBatch = 256
	// commitTime is how long deliveries wait for the database. GitHub hangs up after as long.
	commitTime = 10 * time.Second
	// burst is how many deliveries in a minute make a repository or an installation give way to others.
	burst = 30
)

// intake groups the deliveries that arrive during one commit into the next.
type intake struct {
	// committing is held by the batch that has the database.
	committing sync.Mutex
	refused    atomic.Bool

	mu   sync.Mutex
	open *batch
	// The deliveries of this minute.
	minute                 int64
	byRepo, byInstallation map[int64]int
}

type batch struct {
	// jobs is keyed by delivery.
	jobs map[string]river.InsertManyParams
	done chan struct{}
	err  error
}

// Accept commits an event together with its dispatch job, unless its delivery was seen before.
func (s Deliveries) Accept(ctx context.Context, event webhook.Event) error {
	job, err := newDispatchJob(event)
	if err != nil {
		return err
	}
	b, first := s.intake.join(event, job)
	if first {
		// The first to join commits for all, so its caller's leaving must not fail the others.
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), commitTime)
		defer stop()
		s.intake.committing.Lock()
		defer s.intake.committing.Unlock()
		s.intake.seal(b)
		// SQLite would go on committing to a file that has been deleted.
		if b.err = s.integrity.glance(); b.err == nil {
			b.err = diagnose(s.atomically(ctx, func(tx *sql.Tx) error { return s.insertBatch(ctx, tx, b) }))
		}
		s.health.noteIntake(b.err)
		if b.err != nil {
			s.intake.refused.Store(true)
		}
		close(b.done)
	}
	<-b.done
	return b.err
}

func (in *intake) join(event webhook.Event, job dispatchJob) (b *batch, first bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if first = in.open == nil || len(in.open.jobs) == maxBatch; first {
		in.open = &batch{jobs: map[string]river.InsertManyParams{}, done: make(chan struct{})}
	}
	in.open.jobs[storable(event.Delivery)] = river.InsertManyParams{Args: job, InsertOpts: jobOptions(in.priority(event))}
	return in.open, first
}

func (in *intake) seal(b *batch) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.open == b {
		in.open = nil
	}
}

// priority puts a flood of deliveries behind everybody else's.
func (in *intake) priority(event webhook.Event) int {
	if minute := time.Now().Unix() / 60; minute != in.minute {
		in.minute, in.byRepo, in.byInstallation = minute, map[int64]int{}, map[int64]int{}
	}
	in.byRepo[event.Repo.ID]++
	in.byInstallation[event.Installation]++
	switch {
	case in.byRepo[event.Repo.ID] > burst:
		return busyRepoPriority
	case in.byInstallation[event.Installation] > burst:
		return busyInstallationPriority
	default:
		return deliveryPriority
	}
}

func (s *core) insertBatch(ctx context.Context, tx *sql.Tx, b *batch) error {
	args := []any{time.Now().UnixMilli()}
	var values []string
	// In order, so that two processes with the same deliveries cannot wait for each other.
	for _, id := range slices.Sorted(maps.Keys(b.jobs)) {
		args = append(args, id)
		values = append(values, fmt.Sprintf("($1, $%d)", len(args)))
	}
	rows, err := tx.QueryContext(ctx, //nolint:gosec // only placeholders are joined
		`INSERT INTO deliveries (received_at, id) VALUES `+strings.Join(values, ", ")+` ON CONFLICT DO NOTHING RETURNING id`, args...)
	fresh, err := collect(rows, err, func(row scanner) (river.InsertManyParams, error) {
		var id string
		err := row.Scan(&id)
		return b.jobs[id], err
	})
	if err != nil || len(fresh) == 0 {
		return err
	}
	_, err = s.jobs.InsertManyFastTx(ctx, tx, fresh)
	return err
}

// Refused reports whether this process has failed to store a delivery since it was last asked.
func (s Deliveries) Refused() bool { return s.intake.refused.Swap(false) }

// Accepted reports whether a delivery has been stored.
func (s Deliveries) Accepted(ctx context.Context, delivery string) (bool, error) {
	err := s.db.QueryRowContext(ctx, `SELECT id FROM deliveries WHERE id = $1`, storable(delivery)).Scan(&delivery)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}
