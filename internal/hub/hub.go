// Package hub is the service's one way to GitHub: its URLs, its CA, pacing and retries.
package hub

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
)

// Config says where GitHub is and which App speaks to it.
type Config struct {
	URL, APIURL string
	// CAFile holds roots to trust beside the system's.
	CAFile     string
	AppID      int64
	PrivateKey []byte
	// Ledger paces the requests of each installation. Without one nothing does.
	Ledger Ledger
}

// Hub is GitHub as one App sees it. It is safe for concurrent use.
type Hub struct {
	webURL, apiURL *url.URL
	caFile         string
	appID          int64
	app            *tokens.App
	wire           *wire
	ledger         Ledger
	// asApp speaks as the App itself, not for an installation.
	asApp *github.Client

	mu     sync.Mutex
	login  string
	userID int64
}

// New checks cfg and returns its Hub. It makes no request.
func New(cfg Config) (*Hub, error) {
	webURL, err := url.Parse(cfg.URL)
	if err != nil {
		return nil, err
	}
	apiURL, err := url.Parse(cfg.APIURL + "/")
	if err != nil {
		return nil, err
	}
	wire, err := newWire(apiURL, cfg.CAFile)
	if err != nil {
		return nil, err
	}
	app, err := tokens.NewApp(tokens.Config{AppID: cfg.AppID, PrivateKey: cfg.PrivateKey, APIURL: cfg.APIURL, Transport: wire})
	if err != nil {
		return nil, err
	}
	signing, err := ghinstallation.NewAppsTransport(wire, cfg.AppID, cfg.PrivateKey)
	if err != nil {
		return nil, err
	}
	asApp := github.NewClient(&http.Client{Transport: signing})
	asApp.BaseURL = apiURL
	return &Hub{
		webURL: webURL, apiURL: apiURL, caFile: cfg.CAFile, appID: cfg.AppID,
		app: app, wire: wire, ledger: cfg.Ledger, asApp: asApp,
	}, nil
}

// Close drops idle connections.
func (h *Hub) Close() { h.wire.next.CloseIdleConnections() }

// Lease returns a lease on tokens that somebody other than the service will use.
func (h *Hub) Lease(scope tokens.Scope) *tokens.Lease { return h.app.Lease(scope) }

// Login returns the login of the App's bot.
func (r *Repo) Login(ctx context.Context) (string, error) {
	return remember(&r.hub.mu, &r.hub.login, func() (string, error) {
		slug, err := r.hub.app.Slug(ctx)
		return slug + "[bot]", err
	})
}

// Identity is the name and address under which GitHub credits a commit to the App's bot.
type Identity struct {
	Name, Email string
}

// Identity returns the bot's git identity.
func (r *Repo) Identity(ctx context.Context) (Identity, error) {
	login, err := r.Login(ctx)
	if err != nil {
		return Identity{}, err
	}
	// The address holds the id of the bot's user, which is not the App's id.
	id, err := remember(&r.hub.mu, &r.hub.userID, func() (int64, error) {
		user, _, err := r.API.Users.Get(ctx, login)
		return user.GetID(), err
	})
	if err != nil {
		return Identity{}, fmt.Errorf("look up the App's bot: %w", err)
	}
	return Identity{Name: login, Email: fmt.Sprintf("%d+%s@users.noreply.%s", id, login, r.hub.webURL.Hostname())}, nil
}

// remember returns *kept, filling it first if it is zero. The lock is not held while it asks.
func remember[T comparable](mu *sync.Mutex, kept *T, ask func() (T, error)) (T, error) {
	mu.Lock()
	value := *kept
	mu.Unlock()
	var zero T
	if value != zero {
		return value, nil
	}
	value, err := ask()
	if err != nil {
		return zero, err
	}
	mu.Lock()
	defer mu.Unlock()
	*kept = value
	return value, nil
}
