package dispatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// installationChanged acts on an event about which repositories the App has, and under which names.
// Such events come late and out of order too, so each is only a reason to ask GitHub for the present state.
func (d *Dispatcher) installationChanged(ctx context.Context, event webhook.Event) error {
	ctx = zerolog.Ctx(ctx).With().Str("delivery", event.Delivery).Int64("installation", event.Installation).Logger().WithContext(ctx)
	zerolog.Ctx(ctx).Info().Str("event", string(event.Kind)).Int("repositories", len(event.Repos)).Msg("the installation changed")
	// A repository that has been gained or renamed may have a schedule.
	if err := d.Store.Schedules.AskForSurvey(ctx); err != nil {
		return err
	}
	switch event.Kind {
	case webhook.Installed, webhook.ReposAdded:
		return d.reposAdded(ctx, event)
	case webhook.RepoRenamed, webhook.RepoTransferred:
		if err := d.Enrolment.Moved(ctx, event.Repos[0], event.FormerName); err != nil {
			return err
		}
		repo, found, err := d.relocate(ctx, event.Installation, event.Repos[0].ID)
		if found && err == nil {
			zerolog.Ctx(ctx).Info().Str("repo", repo.FullName()).Msg("the repository's records have its present name")
		}
		return err
	case webhook.Uninstalled, webhook.Suspended, webhook.ReposRemoved, webhook.RepoDeleted:
		return d.reposRemoved(ctx, event)
	default:
		return nil
	}
}

// eachAccount calls do for each installation that is served. It only logs a warning where GitHub refuses for good.
func (d *Dispatcher) eachAccount(ctx context.Context, warning string, do func(*github.Installation) error) error {
	var errs []error
	for in, err := range d.GitHub.Installations(ctx) {
		if err != nil {
			return fmt.Errorf("list the installations: %w", err)
		}
		served, err := d.Enrolment.ServesOwner(ctx, in.Account.Login)
		if served && in.Suspended.IsZero() {
			err = do(in)
		}
		if github.Permanent(err) {
			zerolog.Ctx(ctx).Warn().Err(err).Str("account", in.Account.Login).Msg(warning)
		} else {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

// reposAdded has the repositories that are served given their labels.
func (d *Dispatcher) reposAdded(ctx context.Context, event webhook.Event) error {
	var served []webhook.Repo
	for _, repo := range event.Repos {
		status, err := d.Enrolment.Check(ctx, event.Installation, repo)
		if err != nil {
			return err
		}
		if status.Refusal == "" {
			served = append(served, repo)
		}
	}
	if len(served) < len(event.Repos) {
		if err := d.Store.Repos.SetLabelsWithheld(ctx); err != nil {
			return err
		}
	}
	event.Repos = served
	return d.Store.Repos.CreateLabels(ctx, event)
}

// reposRemoved ends the work in the repositories that an event has put out of reach. Unless that is only a
// suspension, the workers then delete those repositories' files.
func (d *Dispatcher) reposRemoved(ctx context.Context, event webhook.Event) error {
	// Only a repository that has had a session has work or files.
	ids, err := d.Store.Repos.Under(ctx, event.Installation)
	if err != nil {
		return err
	}
	reason := "the App was uninstalled"
	switch event.Kind {
	case webhook.Suspended:
		reason = "the App was suspended"
	case webhook.ReposRemoved, webhook.RepoDeleted:
		reason, ids = "the App was removed from the repository", nil
		for _, repo := range event.Repos {
			ids = append(ids, repo.ID)
		}
	default:
	}
	for _, id := range ids {
		// Files can be fetched again, so they are deleted without first checking with GitHub.
		if event.Kind != webhook.Suspended {
			if err := d.Store.Repos.MarkRemoved(ctx, id); err != nil {
				return err
			}
		}
		if err := d.stopIfOutOfReach(ctx, event.Installation, id, reason); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dispatcher) stopIfOutOfReach(ctx context.Context, installation, repoID int64, reason string) error {
	sessions, triggers, err := d.Store.Repos.Unfinished(ctx, repoID)
	if err != nil {
		return err
	}
	if len(sessions)+len(triggers) == 0 {
		return nil
	}
	if _, err = d.GitHub.Find(ctx, installation, repoID); err == nil {
		zerolog.Ctx(ctx).Info().Int64("repo_id", repoID).Msg("nothing to cancel: the App has the repository again")
		return nil
	}
	if !outOfReach(err) {
		return err
	}
	return d.stopAll(ctx, repoID, reason, func(t record.Trigger) bool { return t.Installation == installation })
}

func outOfReach(err error) bool {
	return errors.Is(err, tokens.ErrNoRepository) || errors.Is(err, tokens.ErrNoInstallation)
}

// stopAll withdraws a repository's triggers and cancels its sessions, of those that match.
func (d *Dispatcher) stopAll(ctx context.Context, repoID int64, reason string, match func(record.Trigger) bool) error {
	sessions, triggers, err := d.Store.Repos.Unfinished(ctx, repoID)
	errs := []error{err}
	for _, waiting := range triggers {
		if match(waiting.Trigger) {
			errs = append(errs, d.Store.Triggers.Withdraw(ctx, waiting))
		}
	}
	for _, session := range sessions {
		if match(session.Trigger) && session.Cancellable() {
			zerolog.Ctx(ctx).Info().Str("repo", session.Repo.FullName()).Str("session", session.ID).Str("reason", reason).Msg("cancelling")
			_, err := d.Store.Sessions.Cancel(ctx, session.ID, reason)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
