package github

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// Registration is the App as GitHub has it now. go-github's types have a field for each permission,
// and would drop one that they do not know.
type Registration struct {
	// Owner has no Login if an enterprise owns the App.
	Owner struct {
		Login string `json:"login"`
	} `json:"owner"`
	Slug        string             `json:"slug"`
	URL         string             `json:"html_url"`
	ClientID    string             `json:"client_id"`
	Permissions tokens.Permissions `json:"permissions"`
	Events      []string           `json:"events"`
}

// Registration returns the App, and the time by GitHub's clock. A refusal has that time too.
func (c *Client) Registration(ctx context.Context) (app Registration, now time.Time, err error) {
	resp, err := get(ctx, c.asApp, "app", &app)
	if resp != nil {
		now, _ = http.ParseTime(resp.Header.Get("Date")) // it stays zero without one
	}
	return app, now, err
}

// Owner returns the login of the App's owner, as it was at most maxAge ago. An account can be renamed
// and an App transferred, after which the login may pass to anybody.
func (c *Client) Owner(ctx context.Context, maxAge time.Duration) (string, error) {
	c.mu.Lock()
	owner, asked := c.owner, c.ownerAsked
	c.mu.Unlock()
	if time.Since(asked) < maxAge {
		return owner, nil
	}
	app, _, err := c.Registration(ctx)
	if err != nil {
		return "", fmt.Errorf("look up the App's owner: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.owner, c.ownerAsked = app.Owner.Login, time.Now()
	return c.owner, nil
}

// Installation is the App's presence on one account.
type Installation struct {
	ID      int64 `json:"id"`
	Account struct {
		Login string `json:"login"`
	} `json:"account"`
	// URL is the page of its settings.
	URL         string             `json:"html_url"`
	Permissions tokens.Permissions `json:"permissions"`
	// Suspended is zero unless it is.
	Suspended time.Time `json:"suspended_at"`
}

// Installations yields every installation of the App.
func (c *Client) Installations(ctx context.Context) iter.Seq2[*Installation, error] {
	return pages(func(page github.ListOptions) (some []*Installation, resp *github.Response, err error) {
		resp, err = get(ctx, c.asApp, fmt.Sprintf("app/installations?per_page=%d&page=%d", page.PerPage, page.Page), &some)
		return some, resp, err
	})
}

// InstallationOn returns the App's installation on an account.
func (c *Client) InstallationOn(ctx context.Context, owner string) (*Installation, error) {
	for in, err := range c.Installations(ctx) {
		if err != nil {
			return nil, fmt.Errorf("list the App's installations: %w", err)
		}
		if strings.EqualFold(in.Account.Login, owner) {
			return in, nil
		}
	}
	return nil, fmt.Errorf("the App is not installed on %s; install it there, with access to the repository", owner)
}

// Webhook is where and how GitHub sends the App's deliveries.
type Webhook struct {
	URL                       string
	HasSecret, SkipsTLSVerify bool
}

// Webhook returns the App's webhook.
func (c *Client) Webhook(ctx context.Context) (Webhook, error) {
	hook, _, err := c.asApp.Apps.GetHookConfig(ctx)
	return Webhook{URL: hook.GetURL(), HasSecret: hook.GetSecret() != "", SkipsTLSVerify: hook.GetInsecureSSL() == "1"}, apiError(err)
}

// Repositories returns those of an installation in which sessions can run.
func (c *Client) Repositories(ctx context.Context, in *Installation) ([]webhook.Repo, error) {
	active, err := c.app.ActiveRepositories(ctx, in.ID)
	return convertAll(active, func(repo tokens.Repository) webhook.Repo {
		return webhook.Repo{ID: repo.ID, Owner: in.Account.Login, Name: repo.Name}
	}), err
}
