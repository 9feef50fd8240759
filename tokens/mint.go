package tokens

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"
)

// Scope is what a token may touch.
type Scope struct {
	Installation int64
	// RepoID names the repository. RepoName, without the owner, stands in where the id is unknown.
	RepoID      int64
	RepoName    string
	Permissions Permissions

	// everyRepository is only ever set with permissions to read.
	everyRepository bool
}

// ReadEverywhere returns the scope that reads the files of all an installation's repositories. It is never for a session.
func ReadEverywhere(installation int64) Scope {
	return Scope{Installation: installation, Permissions: Permissions{Contents: Read, Metadata: Read}, everyRepository: true}
}

type mintRequest struct {
	RepositoryIDs []int64     `json:"repository_ids,omitempty"`
	Repositories  []string    `json:"repositories,omitempty"`
	Permissions   Permissions `json:"permissions"`
}

type token struct {
	Value     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
	// Repositories are those that it was minted for.
	Repositories []*github.Repository `json:"repositories"`

	minted time.Time
	known  bool
}

func (s Scope) request() (mintRequest, error) {
	request := mintRequest{Permissions: s.Permissions}
	switch {
	case len(s.Permissions) == 0:
		return request, errors.New("a token's scope must name its permissions")
	case s.everyRepository:
	case s.RepoID != 0:
		request.RepositoryIDs = []int64{s.RepoID}
	case s.RepoName != "":
		request.Repositories = []string{s.RepoName}
	default:
		return request, errors.New("a token's scope must name its repository")
	}
	return request, nil
}

func (a *App) mint(ctx context.Context, scope Scope) (token, error) {
	body, err := scope.request()
	if err != nil {
		return token{}, err
	}
	// go-github's options have a field per permission, which would silently drop one it does not know.
	req, err := a.asApp.NewRequest(http.MethodPost, fmt.Sprintf("app/installations/%d/access_tokens", scope.Installation), body)
	if err != nil {
		return token{}, err
	}
	var minted token
	if _, err := a.asApp.Do(ctx, req, &minted); err != nil {
		return token{}, a.explainRefusal(ctx, scope, err)
	}
	if minted.Value == "" {
		return token{}, errors.New("GitHub's answer holds no token; check github.api_url")
	}
	minted.minted = a.now()
	return minted, nil
}

func (a *App) explainRefusal(ctx context.Context, scope Scope, err error) error {
	switch status(err) {
	case http.StatusForbidden, http.StatusNotFound:
		// Only the text is kept, so that this answer is not mistaken for one to the request that needed the token.
		if status(err) == http.StatusForbidden && !strings.Contains(strings.ToLower(err.Error()), "suspended") {
			return permanentError("GitHub refuses this machine a token, as under an IP allow list: " + err.Error())
		}
		return fmt.Errorf("%w: %s", ErrNoInstallation, err.Error())
	case http.StatusUnprocessableEntity:
		return a.explainScope(ctx, scope)
	default:
		return explainUnauthorized(err)
	}
}

// explainScope finds out which half of a scope GitHub refused, since both get the same status.
func (a *App) explainScope(ctx context.Context, scope Scope) error {
	grant, err := a.Grant(ctx, scope.Installation)
	return cmp.Or(err, grant.Require(scope.Permissions), ErrNoRepository)
}

// Grant is what an installation permits the App.
type Grant struct {
	Permissions Permissions `json:"permissions"`
	SettingsURL string      `json:"html_url"`
}

// Grant asks GitHub what an installation permits. It mints nothing.
func (a *App) Grant(ctx context.Context, id int64) (grant Grant, _ error) {
	req, err := a.asApp.NewRequest(http.MethodGet, fmt.Sprintf("app/installations/%d", id), nil)
	if err != nil {
		return grant, err
	}
	if _, err := a.asApp.Do(ctx, req, &grant); status(err) == http.StatusNotFound {
		return grant, ErrNoInstallation
	} else if err != nil {
		return grant, fmt.Errorf("look up the installation's permissions: %w", WrapAPIError(err))
	}
	return grant, nil
}

// Require returns a [MissingPermissionsError] unless the grant has the permissions.
func (g Grant) Require(permissions Permissions) error {
	missing := Permissions{}
	for name, level := range permissions {
		if !g.Permissions.Allows(name, level) {
			missing[name] = level
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return &MissingPermissionsError{Missing: missing, SettingsURL: g.SettingsURL}
}

func explainUnauthorized(err error) error {
	err = WrapAPIError(err)
	if status(err) == http.StatusUnauthorized {
		return fmt.Errorf("%w; check the App's id, its private key and this machine's clock", err)
	}
	return err
}
