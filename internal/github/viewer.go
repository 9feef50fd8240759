package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/google/go-github/v66/github"
	"golang.org/x/oauth2"

	"github.com/paddock-app/paddock/webhook"
)

// ErrSignedOut means that a person's token has expired or was revoked.
var ErrSignedOut = errors.New("the sign-in has ended")

// viewerTime bounds each request that is made for a person, who is waiting for a page. It is not
// the client's Timeout, whose timer would outlive each refusal: go-github does not close their bodies.
const viewerTime = 30 * time.Second

// Viewer is GitHub as a person who signed in through the App sees it. Its token reaches only what
// both the person and the App can.
type Viewer struct {
	client *Client
	token  string
	api    *github.Client
}

// Exchange trades the code of a sign-in for the person's token.
func (c *Client) Exchange(ctx context.Context, client *oauth2.Config, code, verifier string) (*oauth2.Token, error) {
	// A redirect must not carry the client secret elsewhere.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: c.Transport(), CheckRedirect: stay, Timeout: viewerTime})
	return client.Exchange(ctx, code, oauth2.VerifierOption(verifier))
}

// Viewer returns the view of whoever holds token.
func (c *Client) Viewer(token string) *Viewer {
	return &Viewer{client: c, token: token, api: c.api(c.asToken(token))}
}

// Login returns the person's login.
func (v *Viewer) Login(ctx context.Context) (string, error) {
	ctx, stop := context.WithTimeout(ctx, viewerTime)
	defer stop()
	user, _, err := v.api.Users.Get(ctx, "")
	return user.GetLogin(), viewerError("ask who signed in", apiError(err))
}

// Access is what a person may do in a repository.
type Access struct {
	Read, Write, Admin bool
	// Public says that anybody can read the repository.
	Public bool
	// Repo has the repository's present name, if it may be read.
	Repo webhook.Repo
}

func accessTo(repo *github.Repository) Access {
	may := repo.GetPermissions()
	return Access{Read: true, Write: may["push"], Admin: may["admin"], Public: !repo.GetPrivate(), Repo: repoOf(repo)}
}

// Access returns what the person may do in a repository. If repo has an ID, then that decides which
// repository is meant: its name may since have passed to another.
func (v *Viewer) Access(ctx context.Context, repo webhook.Repo) (Access, error) {
	ctx, stop := context.WithTimeout(ctx, viewerTime)
	defer stop()
	found, _, err := v.api.Repositories.Get(ctx, repo.Owner, repo.Name)
	switch err = apiError(err); {
	case err == nil && (repo.ID == 0 || found.GetID() == repo.ID):
		return accessTo(found), nil
	case err != nil && !Permanent(err):
		return Access{}, viewerError("look up "+repo.FullName(), err)
	case repo.ID == 0:
		return Access{}, nil
	}
	all, _, err := v.Repos(ctx)
	if i := slices.IndexFunc(all, func(a Access) bool { return a.Repo.ID == repo.ID }); i >= 0 {
		return all[i], nil
	}
	return Access{}, err
}

// Repos returns the App's repositories to which the person has been given access. A public one that
// they can read only as anybody can is not among them. One account's refusal, a suspension say, does not
// hide the others: refused has a sentence for each.
func (v *Viewer) Repos(ctx context.Context) (all []Access, refused []string, err error) {
	ctx, stop := context.WithTimeout(ctx, viewerTime)
	defer stop()
	for installation, err := range pages(func(page github.ListOptions) ([]*github.Installation, *github.Response, error) {
		return v.api.Apps.ListUserInstallations(ctx, &page)
	}) {
		if err != nil {
			return nil, nil, viewerError("list installations", err)
		}
		for repo, err := range pages(func(page github.ListOptions) ([]*github.Repository, *github.Response, error) {
			list, resp, err := v.api.Apps.ListUserRepos(ctx, installation.GetID(), &page)
			if err != nil {
				return nil, nil, err
			}
			return list.Repositories, resp, nil
		}) {
			if Permanent(err) {
				refused = append(refused, "GitHub refused to list your repositories in "+installation.GetAccount().GetLogin()+". "+Explanation(err))
				break
			} else if err != nil {
				return nil, nil, viewerError("list repositories", err)
			}
			all = append(all, accessTo(repo))
		}
	}
	return all, refused, nil
}

// Revoke ends the token.
func (v *Viewer) Revoke(ctx context.Context, client *oauth2.Config) error {
	ctx, stop := context.WithTimeout(ctx, viewerTime)
	defer stop()
	api := v.client.api(&github.BasicAuthTransport{Username: client.ClientID, Password: client.ClientSecret, Transport: v.client.transport})
	if _, err := api.Authorizations.Revoke(ctx, client.ClientID, v.token); err != nil && !Gone(apiError(err)) {
		return fmt.Errorf("revoke a sign-in: %w", apiError(err))
	}
	return nil
}

func viewerError(doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case Status(err) == http.StatusUnauthorized:
		return ErrSignedOut
	}
	return fmt.Errorf("%s: %w", doing, err)
}
