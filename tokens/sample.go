package tokens

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/google/go-github/v66/github"
)

// Repository names one repository of an installation.
type Repository struct {
	ID      int64
	Name    string
	Private bool
}

// SampleRepository returns one of an installation's repositories, a private one if that is at hand, or [ErrNoRepository].
func (a *App) SampleRepository(ctx context.Context, installation int64) (Repository, error) {
	repos, err := a.listRepositories(ctx, installation, 1)
	if err != nil {
		return Repository{}, err
	}
	if repos = slices.DeleteFunc(repos, (*github.Repository).GetDisabled); len(repos) == 0 {
		return Repository{}, ErrNoRepository
	}
	chosen := repos[max(0, slices.IndexFunc(repos, (*github.Repository).GetPrivate))]
	return Repository{ID: chosen.GetID(), Name: chosen.GetName(), Private: chosen.GetPrivate()}, nil
}

// ActiveRepositories returns those of an installation's repositories that are neither archived nor disabled.
func (a *App) ActiveRepositories(ctx context.Context, installation int64) (active []Repository, _ error) {
	repos, err := a.listRepositories(ctx, installation, math.MaxInt)
	for _, repo := range repos {
		if !repo.GetArchived() && !repo.GetDisabled() {
			active = append(active, Repository{ID: repo.GetID(), Name: repo.GetName(), Private: repo.GetPrivate()})
		}
	}
	return active, err
}

// listRepositories needs a token for all of them, so it mints one that reads nothing but their metadata, and revokes it.
func (a *App) listRepositories(ctx context.Context, installation int64, maxPages int) (repos []*github.Repository, err error) {
	lease := a.Lease(Scope{Installation: installation, Permissions: Permissions{Metadata: Read}, everyRepository: true})
	defer func() { err = errors.Join(err, lease.Revoke(context.WithoutCancel(ctx))) }()
	token, err := lease.Token(ctx)
	if err != nil {
		return nil, err
	}
	api := a.client(a.transport).WithAuthToken(token)
	for try, page := 0, 1; page != 0 && page <= maxPages; try++ {
		list, resp, err := api.Apps.ListRepos(ctx, &github.ListOptions{Page: page, PerPage: 100})
		if err == nil {
			lease.MarkKnown(token)
			repos, page = append(repos, list.Repositories...), resp.NextPage
		} else if !MayBeLag(status(err), err.Error()) || !lease.Await(ctx, token, try) {
			return nil, fmt.Errorf("list the repositories: %w", WrapAPIError(err))
		}
	}
	return repos, nil
}
