package dispatch

import (
	"context"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/jobs/configcheck"
	"github.com/paddock-app/paddock/internal/jobs/rolefiles"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/webhook"
)

// job is what the work on one event has to work with, in one repository.
type job struct {
	settings RepoSettings
	store    *store.Store
	repo     *github.Repo
	// delivery is the id of the job's event.
	delivery string

	senders senders
	notices notices
	pruner  pruner
	queue   *queue
}

// newJob returns a job whose repo the caller must close.
func (d *Dispatcher) newJob(event webhook.Event, current webhook.Repo) *job {
	settings, repo := d.Settings.For(current), d.GitHub.Repo(event.Installation, current, github.ServicePermissions())
	return &job{
		settings: settings, store: d.Store, repo: repo, delivery: event.Delivery,
		senders: senders{repo, settings}, notices: notices{repo: repo, delivery: event.Delivery},
		pruner: pruner{d.Store, repo}, queue: &queue{store: d.Store, repo: repo},
	}
}

// loadRoles returns the roles that apply to the repository now.
func (j *job) loadRoles(ctx context.Context) (*roles.Set, error) {
	return rolefiles.Load(ctx, j.repo, j.settings.Roles)
}

func (j *job) configCheck() configcheck.Checker {
	return configcheck.Checker{Repo: j.repo, Roles: j.settings.Roles, For: j.settings.Elsewhere, Always: j.settings.AlwaysCheckConfig}
}

func (j *job) recentOn(ctx context.Context, number int) (recent, error) {
	return j.store.Sessions.Search(ctx, store.Filter{Repos: []int64{j.repo.ID}, Number: number}, maxRecent)
}

// recentAround is recentOn and, for a pull request of Paddock's, the sessions of its issue that add to it or are about to.
func (j *job) recentAround(ctx context.Context, number int, opener *record.Session) (recent, error) {
	sessions, err := j.recentOn(ctx, number)
	if err != nil || opener.ID == "" {
		return sessions, err
	}
	others, err := j.recentOn(ctx, opener.Subject.Number)
	for _, s := range others {
		if at := s.Run.Checkout; s.Slot() == opener.Slot() && (at.Pull == number || working(&s) && at.Branch == "") {
			sessions = append(sessions, s)
		}
	}
	return sessions, err
}
