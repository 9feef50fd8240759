// Package dispatch decides what an event starts and what it stops. It is the only way in which a
// session begins, and every way in passes the same check of the sender.
package dispatch

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

// Dispatcher acts on events. It is safe for concurrent use.
type Dispatcher struct {
	Settings Settings
	GitHub   *github.Client
	Store    *store.Store
}

// visit is one job's dealings with a repository.
type visit struct {
	settings RepoSettings
	store    *store.Store
	repo     *github.Repo
	// delivery is the event that the job is about, which names any notice that it leaves.
	delivery string
	// added are the triggers that the job has left waiting.
	added []record.Waiting
}

// visit calls do for a repository, if it is served. It returns only errors that are worth another try.
func (d *Dispatcher) visit(ctx context.Context, installation int64, repo webhook.Repo, delivery string, do func(context.Context, *visit) error) error {
	log := zerolog.Ctx(ctx).With().Str("delivery", delivery).Str("repo", repo.FullName()).Logger()
	ctx = log.WithContext(ctx)
	settings := d.Settings.For(repo)
	if !settings.OwnerServed {
		log.Info().Msg("ignored: the account is not in github.owners")
		return nil
	}
	if settings.Rules.Unenrolled {
		log.Info().Msg("ignored: the repository is not enrolled")
		return nil
	}
	v := &visit{settings: settings, store: d.Store, delivery: delivery, repo: d.GitHub.Repo(installation, repo, github.ServicePermissions())}
	defer v.repo.Close(ctx)
	err := do(ctx, v)
	if !github.Permanent(err) {
		return err
	}
	log.Warn().Err(err).Msg("GitHub refused what the event needs")
	// Left waiting, the triggers and their grants would join some later session.
	var errs []error
	for _, waiting := range v.added {
		errs = append(errs, d.Store.Triggers.Withdraw(ctx, waiting))
	}
	return errors.Join(errs...)
}

// addTrigger leaves a trigger waiting, which is withdrawn if GitHub refuses what the job needs.
func (v *visit) addTrigger(ctx context.Context, waiting record.Waiting) (record.Slot, error) {
	v.added = append(v.added, waiting)
	return waiting.Slot(), v.store.Triggers.Add(ctx, waiting)
}

// Dispatch acts on one event. It is safe to repeat, and an error asks for that.
func (d *Dispatcher) Dispatch(ctx context.Context, event webhook.Event) error {
	if event.Repo.ID == 0 {
		return d.installationChanged(ctx, event)
	}
	return d.visit(ctx, event.Installation, event.Repo, event.Delivery, func(ctx context.Context, v *visit) error {
		switch event.Kind {
		case webhook.IssueClosed, webhook.IssueDeleted, webhook.IssueTransferred, webhook.IssueUnlabeled,
			webhook.PullClosed, webhook.PullUnlabeled:
			return v.stop(ctx, event)
		case webhook.CheckRunRerequested, webhook.CheckButtonPressed, webhook.CheckSuiteRerequested:
			return v.press(ctx, event)
		case webhook.ReviewSubmitted:
			return v.reviewed(ctx, event)
		case webhook.CheckRunCompleted, webhook.CheckSuiteCompleted:
			return v.ciFailed(ctx, event)
		case webhook.StatusFailed:
			return v.statusFailed(ctx, event)
		case webhook.MergeGroupFormed:
			return v.configCheck().RunOnGroup(ctx, event.MergeGroup, event.Delivery)
		case webhook.PullOpened, webhook.PullReopened, webhook.PullSynchronized:
			if err := v.start(ctx, event); err != nil {
				return err
			}
			return v.configCheck().Run(ctx, event.Subject.HeadSHA, event.Delivery)
		default:
			return v.start(ctx, event)
		}
	})
}

// FollowUp starts the session for the triggers that wait in a slot, if they still stand.
func (d *Dispatcher) FollowUp(ctx context.Context, slot record.Slot) error {
	waiting, err := d.Store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return err
	}
	if len(waiting) == 0 {
		return nil
	}
	last := waiting[len(waiting)-1]
	resumed := false
	err = d.visit(ctx, last.Installation, last.Repo, last.Delivery, func(ctx context.Context, v *visit) error {
		err := v.resume(ctx, slot)
		resumed = err == nil
		return err
	})
	if err != nil {
		return err
	}
	if resumed {
		return nil
	}
	// The repository is no longer served. Left waiting, the triggers and their grants would join some later session.
	return withdraw(ctx, d.Store, slot)
}
