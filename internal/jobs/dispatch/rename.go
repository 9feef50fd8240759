package dispatch

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/enrolment"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

// relocate brings a repository's records up to its present name and installation. It reports false
// for one that the installation no longer has, or that is not served.
func (d *Dispatcher) relocate(ctx context.Context, installation, repoID int64) (repo webhook.Repo, found bool, err error) {
	repo, err = d.GitHub.Find(ctx, installation, repoID)
	if outOfReach(err) || github.Permanent(err) {
		zerolog.Ctx(ctx).Info().Err(err).Int64("repo_id", repoID).Msg("ignored: the repository has moved on")
		return repo, false, nil
	}
	if err != nil {
		return repo, false, err
	}
	status, err := d.Enrolment.Check(ctx, installation, repo)
	if err != nil {
		return repo, false, err
	}
	if status.Refusal != "" {
		logRefusal(zerolog.Ctx(ctx).With().Str("repo", repo.FullName()).Logger().WithContext(ctx), status)
	}
	return status.Repo, status.Refusal == "", d.follow(ctx, installation, status)
}

// follow gives a repository's records the name in its status, or ends its work if that name is not served.
func (d *Dispatcher) follow(ctx context.Context, installation int64, status enrolment.Status) error {
	repo := status.Repo
	if status.Refusal != "" {
		return d.stopAll(ctx, repo.ID, "Paddock does not serve the repository under its new name", func(record.Trigger) bool { return true })
	}
	// What one owner's people asked for does not go on under another owner.
	if err := d.stopAll(ctx, repo.ID, record.ReasonTransferred, func(t record.Trigger) bool { return t.Transferred(installation, repo) }); err != nil {
		return err
	}
	return d.Store.Repos.Relocate(ctx, installation, repo)
}

// logRefusal warns of what the operator has not asked for, and needs to know.
func logRefusal(ctx context.Context, status enrolment.Status) {
	level := zerolog.InfoLevel
	if status.Held || status.Renamed {
		level = zerolog.WarnLevel
	}
	zerolog.Ctx(ctx).WithLevel(level).Msg("ignored: " + status.Refusal)
}
