package github

import (
	"context"
	"fmt"

	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// Find returns a repository under its present name, which its former one may since have passed from.
// The error is [tokens.ErrNoRepository] or [tokens.ErrNoInstallation] if the installation cannot reach it.
func (c *Client) Find(ctx context.Context, installation, repoID int64) (webhook.Repo, error) {
	r := c.Repo(installation, webhook.Repo{ID: repoID}, tokens.Permissions{})
	defer r.Close(ctx)
	if _, err := r.Token(ctx); err != nil {
		return webhook.Repo{}, err
	}
	// The token is for that repository alone.
	reached, _, err := r.API.Apps.ListRepos(ctx, nil)
	if err != nil {
		return webhook.Repo{}, fmt.Errorf("look up the repository %d: %w", repoID, err)
	}
	for _, repo := range reached.Repositories {
		if repo.GetID() == repoID {
			return webhook.Repo{ID: repoID, Owner: repo.GetOwner().GetLogin(), Name: repo.GetName(), DefaultBranch: repo.GetDefaultBranch()}, nil
		}
	}
	return webhook.Repo{}, tokens.ErrNoRepository
}
