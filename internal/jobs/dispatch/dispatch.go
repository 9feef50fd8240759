// Package dispatch decides what an event starts and what it stops. Every session begins here.
//
// A sender is checked once, by the same rules for a label, a comment, a review and a button, before
// their trigger is stored. A stored trigger is trusted: [Dispatcher.FollowUp] does not check its sender
// again, and a hand-off relies on the check that began its chain.
package dispatch

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/enrolment"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// Settings are the operator's settings that a [Dispatcher] needs.
type Settings struct {
	// WriteLimits holds the most writes that an installation may make in each length of time.
	WriteLimits map[time.Duration]int
	MirrorDir   string
	// For returns the settings that hold in one repository.
	For func(webhook.Repo) RepoSettings
}

// RepoSettings are the operator's settings for one repository.
type RepoSettings struct {
	Rules config.Repository
	// AllowsBot reports whether the bot with a login may start sessions.
	AllowsBot func(login string) bool
	// Roles are the operator's, without the organisation's or the repository's file.
	Roles *roles.Set
	// Elsewhere returns the operator's settings for any repository, which the config check compares.
	Elsewhere func(repository string) *config.Config
	// AlwaysCheckConfig gives every pull request a check of its roles file.
	AlwaysCheckConfig bool
}

// Dispatcher acts on events. It is safe for concurrent use.
type Dispatcher struct {
	Settings  Settings
	GitHub    *github.Client
	Store     *store.Store
	Enrolment *enrolment.Checker
}

// inRepo calls do with a job in an event's repository, if it is served. It returns only errors that are worth another try.
func (d *Dispatcher) inRepo(ctx context.Context, event webhook.Event, do func(context.Context, *job) error) error {
	log := zerolog.Ctx(ctx).With().Str("delivery", event.Delivery).Str("repo", event.Repo.FullName()).Logger()
	ctx = log.WithContext(ctx)
	status, err := d.Enrolment.Check(ctx, event.Installation, event.Repo)
	if err == nil && status.Renamed {
		err = d.follow(ctx, event.Installation, status)
	}
	if err != nil {
		return err
	}
	if status.Refusal != "" {
		if logRefusal(ctx, status); !status.Held {
			return nil
		}
		do = func(ctx context.Context, j *job) error { return starter{j}.explainHold(ctx, event, status.Refusal) }
	}
	j := d.newJob(event, status.Repo)
	defer j.repo.Close(ctx)
	err = do(ctx, j)
	if !github.Permanent(err) {
		return err
	}
	log.Warn().Err(err).Msg("GitHub refused what the event needs")
	return j.queue.withdrawAdded(ctx)
}

// Dispatch acts on one event. It is safe to repeat, and an error asks for that.
func (d *Dispatcher) Dispatch(ctx context.Context, event webhook.Event) error {
	if event.Repo.ID == 0 {
		return d.installationChanged(ctx, event)
	}
	if event.Merged { // It counts even if the repository is no longer served.
		if err := d.Store.Repos.NoteMerge(ctx, event.Repo.ID, event.Subject.Number, event.Sender.Login); err != nil {
			return err
		}
	}
	return d.inRepo(ctx, event, func(ctx context.Context, j *job) error {
		event.Repo = j.repo.Repo // The event's name for it may be out of date.
		switch event.Kind {
		case webhook.IssueClosed, webhook.IssueDeleted, webhook.IssueTransferred, webhook.IssueUnlabeled,
			webhook.PullClosed, webhook.PullUnlabeled:
			return j.pruner.stop(ctx, event)
		case webhook.CheckRunRerequested, webhook.CheckButtonPressed, webhook.CheckSuiteRerequested:
			return buttons{j}.press(ctx, event)
		case webhook.CommentCreated, webhook.CommentEdited, webhook.InlineCreated, webhook.InlineEdited,
			webhook.ReviewSubmitted, webhook.ReviewEdited:
			return hear(ctx, j, event, "")
		case webhook.CheckRunCompleted, webhook.CheckSuiteCompleted:
			return ciWatcher{j}.ciFailed(ctx, event)
		case webhook.BranchPushed:
			if err := rolesPushed(ctx, j, event); err != nil {
				return err
			}
			return (&conflictFinder{job: j, event: event, mirrorDir: d.Settings.MirrorDir}).run(ctx)
		case webhook.StatusFailed:
			return ciWatcher{j}.statusFailed(ctx, event)
		case webhook.MergeGroupFormed:
			return j.configCheck().RunOnGroup(ctx, event.MergeGroup, event.Delivery)
		case webhook.PullOpened, webhook.PullReopened, webhook.PullSynchronized:
			if err := (starter{j}).start(ctx, event); err != nil {
				return err
			}
			return j.configCheck().Run(ctx, event.Subject.HeadSHA, event.Delivery)
		default:
			return starter{j}.start(ctx, event)
		}
	})
}

// FollowUp starts the session for the triggers that wait in a slot, if they are still wanted.
func (d *Dispatcher) FollowUp(ctx context.Context, slot record.Slot) error {
	waiting, err := d.Store.Triggers.WaitingIn(ctx, slot)
	if err != nil {
		return err
	}
	if len(waiting) == 0 {
		return nil
	}
	if taken, err := branchTaken(ctx, d.Store, slot); err != nil {
		return err
	} else if taken {
		return record.WaitFor(2*time.Second, "the role is at work on the same branch")
	}
	last := waiting[len(waiting)-1]
	resumed := false
	err = d.inRepo(ctx, webhook.Event{Delivery: last.Delivery, Installation: last.Installation, Repo: last.Repo}, func(ctx context.Context, j *job) error {
		err := starter{j}.resume(ctx, slot)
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
