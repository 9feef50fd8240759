package github

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

// Repo is the service's own access to one repository for the length of one job. Its token is minted
// on first use, and the caller must Close it. Requests are grouped by what they concern, as in [Repo.Pulls].
//
// If the installation lacks some of the permissions asked for, Repo goes on with the rest, and only
// the calls that needed them fail, with a [tokens.MissingPermissionsError].
type Repo struct {
	webhook.Repo
	// URL is the repository's page.
	URL string

	client *Client
	api    *github.Client
	*credential
	members *members
	// live and grant are set in a [Repo.Snapshot].
	live  *Repo
	grant func() (tokens.Grant, error)
}

// credential is a Repo's token, which the copies from [Repo.ForAgent] share.
type credential struct {
	scope tokens.Scope
	// sharers counts the jobs that must close it, besides the first.
	sharers atomic.Int32

	mu      sync.Mutex
	lease   *tokens.Lease
	lacking *tokens.MissingPermissionsError
}

// Repo returns access to a repository, which is named by its ID or, if that is zero, by its Name.
func (c *Client) Repo(installation int64, repo webhook.Repo, permissions tokens.Permissions) *Repo {
	r := &Repo{
		Repo:    repo,
		URL:     c.webURL.JoinPath(repo.Owner, repo.Name).String(),
		client:  c,
		members: &members{known: map[string]bool{}},
		credential: &credential{
			scope: tokens.Scope{Installation: installation, RepoID: repo.ID, RepoName: repo.Name, Permissions: maps.Clone(permissions)},
		},
	}
	r.scope.Permissions[tokens.Metadata] = tokens.Read
	r.lease = c.app.Lease(r.scope)
	r.connect(r.Pacer(), func(http.Header) {})
	return r
}

// ForAgent returns the same access for requests made on an agent's behalf, which may not use up the
// service's share of the rate limit. It is closed with r.
func (r *Repo) ForAgent() *Repo {
	paced, pacer := *r, r.Pacer()
	paced.connect(pacer, pacer.pauseIfLow)
	return &paced
}

// connect makes the client, which passes the header of each answer to observe.
func (r *Repo) connect(pacer *Pacer, observe func(http.Header)) {
	r.api = r.client.api(pacer.around(roundTripFunc(func(req *http.Request) (*http.Response, error) {
		resp, err := r.authenticate(req)
		if err == nil {
			observe(resp.Header)
			// The pacer obeys rate limits. go-github would refuse the next request itself, in its own words.
			resp.Header.Del("X-RateLimit-Reset")
		}
		return resp, err
	})))
}

// Installation returns the id of the installation that has the repository.
func (r *Repo) Installation() int64 { return r.scope.Installation }

// Sibling returns access, by a token of its own, to another repository of the same account.
func (r *Repo) Sibling(name string, permissions tokens.Permissions) *Repo {
	return r.client.Repo(r.scope.Installation, webhook.Repo{Owner: r.Owner, Name: name}, permissions)
}

// Public returns access, by the same token, to any repository that is public. It is closed with r.
func (r *Repo) Public(owner, name string) *Repo {
	other := *r
	other.Repo, other.URL = webhook.Repo{Owner: owner, Name: name}, r.client.webURL.JoinPath(owner, name).String()
	return &other
}

// Remote returns the repository as git reaches it.
func (r *Repo) Remote() workspace.Remote {
	return workspace.Remote{URL: r.URL + ".git", Token: r.Token, CAFile: r.client.caFile, AwaitToken: func(ctx context.Context, token string, try int) bool {
		return r.currentLease().Await(ctx, token, try)
	}}
}

// Reachable reports whether GitHub answers at all. It tells a request that keeps failing, which is
// given up in the end, from an outage, which is waited out.
func (r *Repo) Reachable(ctx context.Context) bool {
	_, err := r.Current(ctx)
	return err == nil || Permanent(err) || errors.Is(err, errRepoHidden)
}

// Token returns the token.
func (r *Repo) Token(ctx context.Context) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	token, err := r.lease.Token(ctx)
	lacking, ok := errors.AsType[*tokens.MissingPermissionsError](err)
	if !ok || r.lacking != nil {
		return token, err
	}
	r.lacking = lacking
	maps.DeleteFunc(r.scope.Permissions, func(name tokens.Permission, _ tokens.Level) bool { return lacking.Missing[name] != "" })
	r.lease = r.client.app.Lease(r.scope)
	return r.lease.Token(ctx)
}

// Require returns an error if the token had to do without the permission.
func (r *Repo) Require(ctx context.Context, name tokens.Permission) error {
	if _, err := r.Token(ctx); err != nil {
		return err
	}
	if lacking := r.missing(); lacking != nil && lacking.Missing[name] != "" {
		return lacking
	}
	return nil
}

// RequireInstalled returns an error unless the installation has the permissions, whatever the token has.
func (r *Repo) RequireInstalled(ctx context.Context, permissions tokens.Permissions) error {
	grant, err := r.installed(ctx)
	if err != nil {
		return err
	}
	return grant.Require(permissions)
}

func (r *Repo) installed(ctx context.Context) (tokens.Grant, error) {
	if r.grant != nil {
		return r.grant()
	}
	return r.client.app.Grant(ctx, r.scope.Installation)
}

func (r *Repo) currentLease() *tokens.Lease {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lease
}

func (r *Repo) missing() *tokens.MissingPermissionsError {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lacking
}

func (r *Repo) authenticate(req *http.Request) (*http.Response, error) {
	token, err := r.Token(req.Context())
	if err != nil {
		return nil, err
	}
	resp, err := r.sendKnown(req, token)
	if err != nil {
		return nil, err
	}
	if lacking := r.missing(); lacking != nil && resp.StatusCode == http.StatusForbidden {
		resp.Body.Close()
		return nil, lacking
	}
	return resp, nil
}
