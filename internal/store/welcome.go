package store

import (
	"context"
	"database/sql"

	"github.com/paddock-app/paddock/webhook"
)

// Welcome enqueues the job that readies an event's Repos, which the App has gained. It takes them
// one after another, so a thousand are one job in the queue, and one request when that has to wait.
func (s *Store) Welcome(ctx context.Context, event webhook.Event) error {
	if len(event.Repos) == 0 {
		return nil
	}
	options := jobOptions(sessionPriority)
	options.Queue = slowQueue
	return s.atomically(ctx, func(tx *sql.Tx) error {
		_, err := s.jobs.InsertTx(ctx, tx, welcomeJob{event}, options)
		return err
	})
}

// welcomeFirst has handle ready the job's first repository, and leaves a job for the rest.
func (s *Store) welcomeFirst(ctx context.Context, job welcomeJob, handle func(context.Context, webhook.Event) error) error {
	first, rest := job.Event, job.Event
	first.Repo, first.Repos, rest.Repos = first.Repos[0], nil, rest.Repos[1:]
	if err := handle(ctx, first); err != nil {
		return err
	}
	return s.Welcome(ctx, rest)
}
