package tokens

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-github/v66/github"
)

// Repository names one repository of an installation.
type Repository struct {
	ID   int64
	Name string
}

// SampleRepository returns one of an installation's repositories, a private one if that is at hand, or
// [ErrNoRepository]. Only a token for all of them can list them, so it mints one that reads nothing but
// their metadata, and revokes it.
func (a *App) SampleRepository(ctx context.Context, installation int64) (_ Repository, err error) {
	lease := a.Lease(Scope{Installation: installation, Permissions: Permissions{Metadata: Read}, everyRepository: true})
	defer func() { err = errors.Join(err, lease.Revoke(context.WithoutCancel(ctx))) }()
	token, err := lease.Token(ctx)
	if err != nil {
		return Repository{}, err
	}
	api := a.client(a.transport).WithAuthToken(token)
	for try := 0; ; try++ {
		list, _, err := api.Apps.ListRepos(ctx, nil)
		if err == nil {
			lease.MarkKnown(token)
			return choose(list.Repositories)
		}
		if !MayBeLag(status(err), err.Error()) || !lease.Await(ctx, token, try) {
			return Repository{}, fmt.Errorf("list the repositories: %w", WrapAPIError(err))
		}
	}
}

func choose(repos []*github.Repository) (Repository, error) {
	if repos = slices.DeleteFunc(repos, (*github.Repository).GetDisabled); len(repos) == 0 {
		return Repository{}, ErrNoRepository
	}
	chosen := repos[max(0, slices.IndexFunc(repos, (*github.Repository).GetPrivate))]
	return Repository{ID: chosen.GetID(), Name: chosen.GetName()}, nil
}
