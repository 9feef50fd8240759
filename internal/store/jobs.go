package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/riverqueue/river"

	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/webhook"
)

// shortQueue holds every job but runs, so that none of them waits behind a session.
const shortQueue = "short"

func runQueue(mode sandbox.Mode) string { return "run_" + string(mode) }

// fetchCooldown is the least time between two looks at a queue. River's default would add up to
// 100 ms to each of a session's three jobs.
const fetchCooldown = 5 * time.Millisecond

// maxTries lets a job be retried for about three days. Handlers give up long before that, unless
// GitHub cannot be reached at all.
const maxTries = 8000

type dispatchJob struct {
	Event webhook.Event `json:"event"`
}

type followUpJob struct {
	Slot Slot `json:"slot"`
}

type announceJob struct {
	Session string `json:"session"`
}

type runJob struct {
	Session string `json:"session"`
}

type publishJob struct {
	Session string `json:"session"`
}

func (dispatchJob) Kind() string { return "dispatch" }
func (followUpJob) Kind() string { return "follow_up" }
func (announceJob) Kind() string { return "announce" }
func (runJob) Kind() string      { return "run" }
func (publishJob) Kind() string  { return "publish" }

func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, job river.JobArgs, queue string) error {
	_, err := s.jobs.InsertTx(ctx, tx, job, &river.InsertOpts{Queue: queue, MaxAttempts: maxTries})
	return err
}
