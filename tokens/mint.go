package tokens

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
}

var (
	// ErrNoRepository means that the repository does not exist or that the App is not installed on
	// it. GitHub does not say which.
	ErrNoRepository = errors.New("the repository is not part of the App's installation; add it under the installation's repository access")
	// ErrNoInstallation means that the installation was removed or is suspended.
	ErrNoInstallation = errors.New("the App's installation is suspended or removed; restore it in the account's GitHub App settings")
)

// MissingPermissionsError names the permissions that a [Scope] needs and its installation lacks.
type MissingPermissionsError struct {
	Missing Permissions
	// SettingsURL is the page on which the installation's owner accepts new permissions.
	SettingsURL string
}

func (e *MissingPermissionsError) Error() string {
	return fmt.Sprintf("the App's installation lacks the permission %s; add it under the App's "+
		"\"Permissions & events\", then accept the change at %s", e.Missing, e.SettingsURL)
}

type mintRequest struct {
	RepositoryIDs []int64     `json:"repository_ids,omitempty"`
	Repositories  []string    `json:"repositories,omitempty"`
	Permissions   Permissions `json:"permissions"`
}

type token struct {
	Value     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

func (s Scope) request() (mintRequest, error) {
	request := mintRequest{Permissions: s.Permissions}
	switch {
	case len(s.Permissions) == 0:
		return request, errors.New("a token's scope must name its permissions")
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
	return minted, nil
}

func (a *App) explainRefusal(ctx context.Context, scope Scope, err error) error {
	switch status(err) {
	case http.StatusForbidden, http.StatusNotFound:
		return fmt.Errorf("%w: %w", ErrNoInstallation, err)
	case http.StatusUnprocessableEntity:
		return a.explainScope(ctx, scope)
	default:
		return explainUnauthorized(err)
	}
}

// explainScope finds out which half of a scope GitHub refused, since both get the same status.
func (a *App) explainScope(ctx context.Context, scope Scope) error {
	req, err := a.asApp.NewRequest(http.MethodGet, fmt.Sprintf("app/installations/%d", scope.Installation), nil)
	if err != nil {
		return err
	}
	var installation struct {
		Permissions Permissions `json:"permissions"`
		HTMLURL     string      `json:"html_url"`
	}
	if _, err := a.asApp.Do(ctx, req, &installation); err != nil {
		return fmt.Errorf("GitHub refused the token's scope, and asking why failed: %w", err)
	}
	missing := Permissions{}
	for name, level := range scope.Permissions {
		if !installation.Permissions.Allows(name, level) {
			missing[name] = level
		}
	}
	if len(missing) == 0 {
		return ErrNoRepository
	}
	return &MissingPermissionsError{Missing: missing, SettingsURL: installation.HTMLURL}
}

func explainUnauthorized(err error) error {
	if status(err) == http.StatusUnauthorized {
		return fmt.Errorf("%w; check the App's id, its private key and this machine's clock", err)
	}
	return err
}

// status returns the HTTP status with which GitHub refused a request, or zero.
func status(err error) int {
	if refusal, ok := errors.AsType[*github.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}
