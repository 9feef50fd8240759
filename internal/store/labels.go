package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/paddock-app/paddock/webhook"
)

// labelsName names the time at which a repository was given the set of trigger labels that digest
// identifies or, without a digest, any set.
func labelsName(repoID int64, digest string) string {
	return fmt.Sprint("labels ", repoID, " ", digest)
}

// SetLabelled records that a repository has been given a set of trigger labels.
func (s Repos) SetLabelled(ctx context.Context, repoID int64, digest string) error {
	if err := s.setTime(ctx, labelsName(repoID, digest), s.now()); err != nil {
		return err
	}
	return s.setTime(ctx, labelsName(repoID, ""), s.now())
}

// Labelled reports whether a repository has ever been given its trigger labels.
func (s Repos) Labelled(ctx context.Context, repoID int64) (bool, error) {
	first, err := s.getTime(ctx, labelsName(repoID, ""))
	return !first.IsZero(), err
}

// SetLabelsWithheld records that the App has gained a repository which got no labels, since it was not served.
func (s Repos) SetLabelsWithheld(ctx context.Context) error {
	return s.setTime(ctx, "labels withheld", s.now())
}

// LabelsWithheld reports whether that has ever happened.
func (s Repos) LabelsWithheld(ctx context.Context) (bool, error) {
	at, err := s.getTime(ctx, "labels withheld")
	return !at.IsZero(), err
}

// Relabel has an event's repository given its labels again, once for each set of labels that it has not been
// given. It does nothing before the first time, which may still be in the queue.
func (s Repos) Relabel(ctx context.Context, event webhook.Event, digest string) error {
	if given, err := s.getTime(ctx, labelsName(event.Repo.ID, digest)); err != nil || !given.IsZero() {
		return err
	}
	if labelled, err := s.Labelled(ctx, event.Repo.ID); err != nil || !labelled {
		return err
	}
	if err := s.CreateLabels(ctx, webhook.Event{Delivery: event.Delivery, Installation: event.Installation, Repos: []webhook.Repo{event.Repo}}); err != nil {
		return err
	}
	return s.setTime(ctx, labelsName(event.Repo.ID, digest), s.now())
}

// CreateLabels enqueues the job that gives an event's Repos their roles' labels. It takes them
// one after another, so a thousand are one job in the queue, and one request when that has to wait.
func (s Repos) CreateLabels(ctx context.Context, event webhook.Event) error {
	if len(event.Repos) == 0 {
		return nil
	}
	options := jobOptions(sessionPriority)
	options.Queue = slowQueue
	return s.atomically(ctx, func(tx *sql.Tx) error {
		_, err := s.jobs.InsertTx(ctx, tx, labelsJob{event}, options)
		return err
	})
}

// labelFirst has handle label the job's first repository, and leaves a job for the rest.
func (s *core) labelFirst(ctx context.Context, job labelsJob, handle func(context.Context, webhook.Event) error) error {
	first, rest := job.Event, job.Event
	first.Repo, first.Repos, rest.Repos = first.Repos[0], nil, rest.Repos[1:]
	if err := handle(ctx, first); err != nil {
		return err
	}
	return Repos{s}.CreateLabels(ctx, rest)
}
