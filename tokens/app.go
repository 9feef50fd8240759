// Package tokens mints, renews and revokes installation tokens. Every token names exactly one
// repository and explicit permissions: GitHub reads an omitted scope as "everything". The exceptions
// only read, and are never for a session: [ReadEverywhere], and the token that lists an installation's repositories.
package tokens

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"
)

// Config identifies a GitHub App.
type Config struct {
	AppID int64
	// PrivateKey is the App's key, in PEM.
	PrivateKey []byte
	// APIURL is the root of the REST API, such as https://api.github.com.
	APIURL string
	// Transport carries every request. It is required.
	Transport http.RoundTripper
	// Lag is how long GitHub may take to know a token that it has minted. The default is 45 seconds.
	Lag time.Duration
}

// App mints tokens as a GitHub App. It is safe for concurrent use.
type App struct {
	id        int64
	signing   signing
	asApp     *github.Client
	apiURL    *url.URL
	transport http.RoundTripper
	lag       time.Duration
	now       func() time.Time
}

// NewApp checks cfg and returns its App. It makes no request.
func NewApp(cfg Config) (*App, error) {
	if cfg.Transport == nil {
		return nil, errors.New("tokens: Config.Transport is required")
	}
	apiURL, err := url.Parse(strings.TrimRight(cfg.APIURL, "/") + "/")
	if err != nil || apiURL.Host == "" {
		return nil, fmt.Errorf("%q is not the URL of a GitHub API", cfg.APIURL)
	}
	app := &App{id: cfg.AppID, apiURL: apiURL, transport: cfg.Transport, lag: cmp.Or(cfg.Lag, defaultLag), now: time.Now}
	signer, err := app.signWith(cfg.PrivateKey)
	if err != nil {
		return nil, err
	}
	app.signing.Store(signer)
	app.asApp = app.client(&app.signing)
	return app, nil
}

// Slug asks GitHub for the App's URL name. Its bot's login is the slug followed by "[bot]".
func (a *App) Slug(ctx context.Context) (string, error) {
	app, _, err := a.asApp.Apps.Get(ctx, "")
	if err != nil {
		return "", fmt.Errorf("identify the App: %w", explainUnauthorized(err))
	}
	return app.GetSlug(), nil
}

func (a *App) client(transport http.RoundTripper) *github.Client {
	client := github.NewClient(&http.Client{Transport: transport})
	client.BaseURL = a.apiURL
	return client
}
