package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// Find looks a repository up by its id, since its name may have changed or passed to another.
// The error is [tokens.ErrNoRepository] or [tokens.ErrNoInstallation] if the installation cannot reach it.
func (c *Client) Find(ctx context.Context, installation, repoID int64) (webhook.Repo, error) {
	r := c.Repo(installation, webhook.Repo{ID: repoID}, tokens.Permissions{})
	defer r.Close(ctx)
	return r.Present(ctx)
}

// Present returns the repository that the token is for, under its present name. Call it first: GitHub
// gives the name with a new token.
func (r *Repo) Present(ctx context.Context) (webhook.Repo, error) {
	token, err := r.Token(ctx)
	if err != nil {
		return webhook.Repo{}, err
	}
	if named := r.currentLease().Repository(token); named.GetID() == r.ID {
		return repoOf(named), nil
	}
	api := r.client.api(r.Pacer().around(r.client.asToken(token)))
	for try := 0; ; try++ {
		repo, err := r.reached(ctx, api)
		lags := err != nil && (errors.Is(err, tokens.ErrNoRepository) || tokens.MayBeLag(Status(err), err.Error()))
		if !lags || !r.currentLease().Await(ctx, token, try) {
			return repo, cmp.Or(ctx.Err(), err)
		}
	}
}

// Rename makes later requests use another name for the same repository. No request may be under way.
func (r *Repo) Rename(now webhook.Repo) {
	r.Owner, r.Name, r.URL = now.Owner, now.Name, r.client.webURL.JoinPath(now.Owner, now.Name).String()
}

// reached asks once which repository the token is for.
func (r *Repo) reached(ctx context.Context, api *github.Client) (webhook.Repo, error) {
	reached, _, err := api.Apps.ListRepos(ctx, nil)
	if err != nil {
		return webhook.Repo{}, fmt.Errorf("look up the repository %d: %w", r.ID, apiError(err))
	}
	for _, repo := range reached.Repositories {
		if repo.GetID() == r.ID {
			return repoOf(repo), nil
		}
	}
	return webhook.Repo{}, tokens.ErrNoRepository
}

// Archived reports whether the repository is read-only.
func (r *Repo) Archived(ctx context.Context) (bool, error) {
	repo, _, err := r.api.Repositories.Get(ctx, r.Owner, r.Name)
	return repo.GetArchived(), apiError(err)
}

// Current returns the repository with its present name and default branch.
func (r *Repo) Current(ctx context.Context) (webhook.Repo, error) {
	repo, _, err := r.api.Repositories.Get(ctx, r.Owner, r.Name)
	return repoOf(repo), apiError(err)
}

// IsPublic reports whether anybody can read the repository.
func (r *Repo) IsPublic(ctx context.Context) (bool, error) { return r.isPublic(ctx, r.Name) }

// SiblingIsPublic is IsPublic for another repository of the same account. It mints no token for that
// one, so GitHub hides it unless it is public.
func (r *Repo) SiblingIsPublic(ctx context.Context, name string) (bool, error) {
	public, err := r.isPublic(ctx, name)
	if Permanent(err) {
		return false, nil
	}
	return public, err
}

func (r *Repo) isPublic(ctx context.Context, name string) (bool, error) {
	repo, _, err := r.api.Repositories.Get(ctx, r.Owner, name)
	return err == nil && !repo.GetPrivate(), apiError(err)
}

func repoOf(repo *github.Repository) webhook.Repo {
	return webhook.Repo{ID: repo.GetID(), Owner: repo.GetOwner().GetLogin(), Name: repo.GetName(), DefaultBranch: repo.GetDefaultBranch()}
}
