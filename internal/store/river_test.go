package store

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/paddock-app/paddock/webhook"
)

// eventually returns once done holds.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// The real River moves one job through its life, and every statement of river.go must see it do that.
func TestContractWithRiversTables(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		w, ctx := newWorker(t, s), t.Context()
		w.store.self.firstRetry = time.Hour
		began, results := make(chan struct{}), make(chan error)
		counts := func(wantUnfinished, wantFailing int) func() bool {
			return func() bool {
				unfinished, failing, err := s.countJobs(ctx)
				must(t, err)
				return unfinished == wantUnfinished && failing == wantFailing
			}
		}
		orphans := func(workersGone bool) (n int64) {
			must(t, s.transact(ctx, func(tx *sql.Tx) (err error) {
				if workersGone {
					_, err = tx.ExecContext(ctx, `DELETE FROM workers`)
					must(t, err)
				}
				n, err = s.requeueOrphans(ctx, tx)
				return err
			}))
			return n
		}
		must(t, s.Deliveries.Accept(ctx, webhook.Event{Delivery: "a"}))
		eventually(t, "a job that waits", counts(1, 0))

		work(t, w, Handlers{Dispatch: func(ctx context.Context, _ webhook.Event) error {
			began <- struct{}{}
			select {
			case err := <-results:
				return err
			case <-ctx.Done():
				return nil
			}
		}})
		<-began
		mine, err := s.runningJobsOf(ctx, s.self.id)
		others, othersErr := s.runningJobsOf(ctx, "another")
		if must(t, errors.Join(err, othersErr)); len(mine) != 1 || len(others) != 0 || orphans(false) != 0 {
			t.Fatalf("this worker runs %v and another %v, or a living worker lost its job", mine, others)
		}
		must(t, s.requeue(ctx, mine[0]))
		<-began

		eventually(t, "the worker to lead", func() bool {
			var leader string
			must(t, ignoreNoRows(s.db.QueryRowContext(ctx, `SELECT leader_id FROM river_leader`).Scan(&leader)))
			return leader == s.self.id
		})
		if n := orphans(true); n != 1 {
			t.Fatalf("%d jobs were taken from a worker that has gone", n)
		}
		<-began
		results <- errors.New("no")
		eventually(t, "a job that waits after a failure", counts(1, 1))
	})
}
