package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/riverqueue/river"
	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

// A session's run is not a job, so neither queue waits behind an agent.
const (
	shortQueue = "short"
	// slowQueue has one worker in each process, and holds what must never delay a session.
	slowQueue = "slow"
)

// fetchCooldown is the least time between two looks at the queue. River's default would add up to
// 100 ms to each job.
const fetchCooldown = 5 * time.Millisecond

// maxTries lets a job be retried for about three days, and publishing goes on after that. Handlers give
// up long before, unless GitHub cannot be reached at all.
const maxTries = 8000

// Jobs are done in this order.
const (
	sessionPriority = 1 + iota
	deliveryPriority
	busyInstallationPriority
	busyRepoPriority
)

type dispatchJob struct {
	// Event is JSON within JSON: River's column is jsonb, which refuses a NUL in an issue's text.
	Event string `json:"event"`
}

func newDispatchJob(event webhook.Event) (dispatchJob, error) {
	text, err := json.Marshal(event)
	return dispatchJob{string(text)}, err
}

func (j dispatchJob) event() (event webhook.Event, err error) {
	err = json.Unmarshal([]byte(j.Event), &event)
	return event, err
}

type labelsJob struct {
	Event webhook.Event `json:"event"`
}

type followUpJob struct {
	Slot record.Slot `json:"slot"`
}

type announceJob struct {
	Session string `json:"session"`
}

type publishJob struct {
	Session string `json:"session"`
}

func (dispatchJob) Kind() string { return "dispatch" }
func (labelsJob) Kind() string   { return "welcome" }
func (followUpJob) Kind() string { return "follow_up" }
func (announceJob) Kind() string { return "announce" }
func (publishJob) Kind() string  { return "publish" }

// identifiedJob can tell the log what it is about.
type identifiedJob interface {
	river.JobArgs
	identify(zerolog.Context) zerolog.Context
}

func (j dispatchJob) identify(log zerolog.Context) zerolog.Context {
	event, _ := j.event() // The job's own error says if it cannot be read.
	if event.Repo.ID != 0 {
		log = log.Str("repo", event.Repo.FullName())
	}
	return log.Str("delivery", event.Delivery)
}

func (j labelsJob) identify(log zerolog.Context) zerolog.Context {
	return log.Str("delivery", j.Event.Delivery).Str("repo", j.Event.Repos[0].FullName())
}

func (j followUpJob) identify(log zerolog.Context) zerolog.Context {
	return log.Int64("repo_id", j.Slot.RepoID).Int("number", j.Slot.Number).Str("role", j.Slot.Role)
}

func (j announceJob) identify(log zerolog.Context) zerolog.Context {
	return log.Str("session", j.Session)
}

func (j publishJob) identify(log zerolog.Context) zerolog.Context {
	return log.Str("session", j.Session)
}

func jobOptions(priority int) *river.InsertOpts {
	return &river.InsertOpts{Queue: shortQueue, MaxAttempts: maxTries, Priority: priority}
}

func (s *core) enqueue(ctx context.Context, tx *sql.Tx, job river.JobArgs) error {
	_, err := s.jobs.InsertTx(ctx, tx, job, jobOptions(sessionPriority))
	return err
}
