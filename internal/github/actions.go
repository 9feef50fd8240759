package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// ActionsSetting is what bears on a repository's workflows, besides their files.
type ActionsSetting struct {
	DefaultBranch string
	Private       bool
	// EnterpriseServer says that this GitHub has no runners of its own.
	EnterpriseServer bool
}

// ActionsSetting returns the repository's setting as it is now.
func (r *Repo) ActionsSetting(ctx context.Context) (ActionsSetting, error) {
	repo, resp, err := r.api.Repositories.Get(ctx, r.Owner, r.Name)
	if err != nil {
		return ActionsSetting{}, fmt.Errorf("look up the repository: %w", apiError(err))
	}
	return ActionsSetting{
		DefaultBranch: repo.GetDefaultBranch(), Private: repo.GetPrivate(),
		// GitHub's cloud sends "ghe.com" in this header for some of its tenants, and a server its version.
		EnterpriseServer: strings.ContainsAny(resp.Header.Get("X-GitHub-Enterprise-Version"), "0123456789"),
	}, nil
}

// DefaultWorkflowAccess returns what a workflow's token may do if the workflow does not say. It is
// empty unless the installation has the permission administration: read, for which the App does not ask.
func (r *Repo) DefaultWorkflowAccess(ctx context.Context) (tokens.Level, error) {
	grant, err := r.installed(ctx)
	if err != nil || !grant.Permissions.Allows(tokens.Administration, tokens.Read) {
		return "", err
	}
	admin := r.client.Repo(r.scope.Installation, r.Repo, tokens.Permissions{tokens.Administration: tokens.Read})
	defer admin.Close(ctx)
	setting, _, err := admin.api.Repositories.GetDefaultWorkflowPermissions(ctx, r.Owner, r.Name)
	return tokens.Level(setting.GetDefaultWorkflowPermissions()), apiError(err)
}

// Public returns access, by the same token, to any repository that is public. It is closed with r.
func (r *Repo) Public(owner, name string) *Repo {
	other := *r
	other.Repo, other.URL = webhook.Repo{Owner: owner, Name: name}, r.client.webURL.JoinPath(owner, name).String()
	return &other
}

// Directory returns the names in a directory of the default branch, and none if there is no such
// directory.
func (r *Repo) Directory(ctx context.Context, path string) ([]string, error) {
	if err := r.Require(ctx, tokens.Contents); err != nil {
		return nil, err
	}
	_, entries, _, err := r.api.Repositories.GetContents(ctx, r.Owner, r.Name, path, nil)
	if err = apiError(err); err != nil && Status(err) != http.StatusNotFound {
		return nil, fmt.Errorf("list %s of %s: %w", path, r.FullName(), err)
	}
	return convertAll(entries, (*github.RepositoryContent).GetName), nil
}

// TopDirectory returns the names at the top of a branch, and none if it has no commit.
func (r *Repo) TopDirectory(ctx context.Context, branch string) ([]string, error) {
	tree, _, err := r.api.Git.GetTree(ctx, r.Owner, r.Name, url.PathEscape(branch), false)
	switch err = apiError(err); {
	case Gone(err) || Status(err) == http.StatusConflict:
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("list the files of %s: %w", r.FullName(), err)
	}
	return convertAll(tree.Entries, (*github.TreeEntry).GetPath), nil
}

// Repositories returns those of an installation in which sessions can run.
func (c *Client) Repositories(ctx context.Context, in *Installation) ([]webhook.Repo, error) {
	active, err := c.app.ActiveRepositories(ctx, in.ID)
	return convertAll(active, func(repo tokens.Repository) webhook.Repo {
		return webhook.Repo{ID: repo.ID, Owner: in.Account.Login, Name: repo.Name}
	}), err
}
