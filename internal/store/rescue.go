package store

import (
	"context"
	"database/sql"
	"slices"
	"sync"

	"github.com/rs/zerolog"
)

// rescue puts back the jobs that River counts as running and that nobody is doing. River's own
// rescue goes by a job's age, so it would have to wait out the longest that a job may take.
func (w *Worker) rescue(ctx context.Context) error {
	s := w.store
	var rescued int64
	err := s.transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM workers WHERE alive_until < $1`, w.lapsedBefore()); err != nil {
			return err
		}
		var err error
		rescued, err = s.requeueOrphans(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	if rescued > 0 {
		zerolog.Ctx(ctx).Info().Int64("jobs", rescued).Msg("took over from a worker that has gone")
	}
	return w.rescueOwn(ctx)
}

// rescueOwn puts back the worker's own jobs whose end could not be stored, as on a full disk.
func (w *Worker) rescueOwn(ctx context.Context) error {
	s := w.store
	running, err := s.runningJobsOf(ctx, s.self.id)
	if err != nil {
		return err
	}
	for _, id := range w.jobs.dropped(running) {
		if err := s.requeue(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// runningJobs is the jobs that a worker is doing.
type runningJobs struct {
	mu  sync.Mutex
	ids []int64
	// suspects were not being done at the last look, and have not been since.
	suspects []int64
}

func (j *runningJobs) begin(id int64) (end func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ids = append(j.ids, id)
	j.suspects = slices.DeleteFunc(j.suspects, func(suspect int64) bool { return suspect == id })
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		i := slices.Index(j.ids, id)
		j.ids = slices.Delete(j.ids, i, i+1)
	}
}

// dropped returns those of the running jobs that were not being done at this look or the last. One look
// proves nothing: a job runs a moment before it begins and after it ends.
func (j *runningJobs) dropped(running []int64) []int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	earlier := j.suspects
	j.suspects = slices.DeleteFunc(running, func(id int64) bool { return slices.Contains(j.ids, id) })
	return slices.DeleteFunc(earlier, func(id int64) bool { return !slices.Contains(j.suspects, id) })
}
