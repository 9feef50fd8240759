package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
)

// This file has every statement on River's own tables, for what its API lacks. They are not River's
// promise, so river_test.go checks each one against the version in go.mod.

const jobsTable = "river_job"

// jobWorker returns the expression for the worker that last took a job.
func (s *core) jobWorker() string {
	if s.dialect == goose.DialectSQLite3 {
		return `attempted_by ->> '$[#-1]'`
	}
	return `attempted_by[cardinality(attempted_by)]`
}

// requeueOrphans takes the jobs and the leadership away from every worker that is not in the workers
// table, and returns the number of jobs.
func (s *core) requeueOrphans(ctx context.Context, tx *sql.Tx) (int64, error) {
	if _, err := tx.ExecContext(ctx, `DELETE FROM river_leader WHERE leader_id NOT IN (SELECT id FROM workers)`); err != nil {
		return 0, err
	}
	result, err := tx.ExecContext(ctx,
		`UPDATE river_job SET state = 'available' WHERE state = 'running' AND `+s.jobWorker()+` NOT IN (SELECT id FROM workers)`)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// runningJobsOf returns the jobs that River counts as running on a worker.
func (s *core) runningJobsOf(ctx context.Context, worker string) ([]int64, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT id FROM river_job WHERE state = 'running' AND `+s.jobWorker()+` = $1`, worker)
	return collect(rows, err, scanOne[int64])
}

// requeue puts back a job that River counts as running.
func (s *core) requeue(ctx context.Context, job int64) error {
	_, err := s.db.ExecContext(ctx, `UPDATE river_job SET state = 'available' WHERE id = $1 AND state = 'running'`, job)
	return err
}

// countJobs returns how many jobs are unfinished, and how many of those wait after a failed try.
func (s *core) countJobs(ctx context.Context) (unfinished, failing int, err error) {
	err = s.db.QueryRowContext(ctx, `
		SELECT (SELECT count(*) FROM river_job WHERE state IN ('available', 'running', 'scheduled', 'retryable')),
		       (SELECT count(*) FROM river_job WHERE state IN ('available', 'retryable') AND attempt > 0)`).Scan(&unfinished, &failing)
	return unfinished, failing, err
}

// storedJob is a job of any kind, as another store had it.
type storedJob struct {
	kind string
	json.RawMessage
}

func (j storedJob) Kind() string { return j.kind }

// takeJobs enqueues the unfinished jobs of a SQLite store, in their order and all due at once, and returns their number.
func (s *core) takeJobs(ctx context.Context, tx *sql.Tx, from *core) (int, error) {
	rows, err := from.db.QueryContext(ctx,
		`SELECT kind, json(args), queue, priority FROM river_job WHERE finalized_at IS NULL ORDER BY id`)
	jobs, err := collect(rows, err, func(row scanner) (river.InsertManyParams, error) {
		job, options := storedJob{}, jobOptions(sessionPriority)
		err := row.Scan(&job.kind, jsonColumn(&job.RawMessage), &options.Queue, &options.Priority)
		return river.InsertManyParams{Args: job, InsertOpts: options}, err
	})
	if err != nil {
		return 0, err
	}
	for some := range slices.Chunk(jobs, importRows) {
		if _, err := s.jobs.InsertManyFastTx(ctx, tx, some); err != nil {
			return 0, err
		}
	}
	return len(jobs), nil
}
