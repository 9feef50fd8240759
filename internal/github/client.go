// Package github is the service's one way to GitHub: its URLs, its CA, rate limits and retries. It wraps
// go-github, whose types stay inside it.
//
// Its errors describe themselves through the methods Permanent() bool, RetryAt() time.Time and
// Explain() string, so a caller can classify one without importing this package.
package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/tokens"
)

// Config says where GitHub is and which App speaks to it.
type Config struct {
	URL, APIURL string
	// CAFile holds roots to trust beside the system's.
	CAFile     string
	AppID      int64
	PrivateKey []byte
	// RateLimits paces the requests of each installation. Without one nothing does.
	RateLimits RateLimits
	// TokenLag is [tokens.Config.Lag].
	TokenLag time.Duration
}

// LoadConfig returns the settings in the operator's file, with the App's key read from its own file.
func LoadConfig(cfg *config.Config) (Config, error) {
	key, err := os.ReadFile(cfg.GitHub.PrivateKeyFile)
	if err != nil {
		return Config{}, fmt.Errorf("github.private_key_file: %w", err)
	}
	return Config{URL: cfg.GitHub.URL, APIURL: cfg.GitHub.APIURL, CAFile: cfg.CAFile, AppID: cfg.GitHub.AppID, PrivateKey: key}, nil
}

// Client is GitHub as one App sees it. It is safe for concurrent use.
type Client struct {
	webURL, apiURL *url.URL
	caFile         string
	appID          int64
	app            *tokens.App
	sealer         *tokens.Sealer
	transport      *apiTransport
	limits         RateLimits
	// asApp speaks as the App itself, not for an installation.
	asApp *github.Client
	// background revokes tokens, some of them once closing is closed.
	background sync.WaitGroup
	closing    <-chan struct{}
	close      func()

	mu         sync.Mutex
	login      string
	userID     int64
	owner      string
	ownerAsked time.Time
	// offered are the tokens from [Repo.HandOver] that nobody has taken yet.
	offered []*credential
}

// Open returns the Client for the operator's file. It paces no requests, so it is for a command and not for the service.
func Open(cfg *config.Config) (*Client, error) {
	settings, err := LoadConfig(cfg)
	if err != nil {
		return nil, err
	}
	return New(settings)
}

// New checks cfg and returns its Client. It makes no request.
func New(cfg Config) (*Client, error) {
	webURL, err := url.Parse(cfg.URL)
	if err != nil {
		return nil, err
	}
	apiURL, err := url.Parse(cfg.APIURL + "/")
	if err != nil {
		return nil, err
	}
	transport, err := newAPITransport(apiURL, cfg.CAFile)
	if err != nil {
		return nil, err
	}
	app, err := tokens.NewApp(tokens.Config{AppID: cfg.AppID, PrivateKey: cfg.PrivateKey, APIURL: cfg.APIURL, Transport: transport, Lag: cfg.TokenLag})
	if err != nil {
		return nil, err
	}
	sealer, err := tokens.NewSealer(cfg.PrivateKey)
	if err != nil {
		return nil, err
	}
	closing := make(chan struct{})
	return &Client{
		closing: closing, close: sync.OnceFunc(func() { close(closing) }),
		webURL: webURL, apiURL: apiURL, caFile: cfg.CAFile, appID: cfg.AppID,
		app: app, sealer: sealer, transport: transport, limits: cfg.RateLimits, asApp: newAPI(apiURL, app.Transport()),
	}, nil
}

// RotateKey replaces the App's private key, unless it is unusable or GitHub refuses it.
func (c *Client) RotateKey(ctx context.Context, privateKey []byte) error {
	if err := c.app.Rotate(ctx, privateKey); err != nil {
		return err
	}
	return c.sealer.Rotate(privateKey)
}

// Close revokes the tokens that were left to it, and drops idle connections.
func (c *Client) Close() {
	c.close()
	c.background.Wait()
	c.transport.next.CloseIdleConnections()
}

// Transport reaches any host with the operator's roots and proxy, and adds no credential.
func (c *Client) Transport() http.RoundTripper { return c.transport.next }

// Lease returns a lease on tokens that somebody other than the service will use.
func (c *Client) Lease(scope tokens.Scope) *tokens.Lease { return c.app.Lease(scope) }

// Sealer returns what seals the App's tokens for storage.
func (c *Client) Sealer() *tokens.Sealer { return c.sealer }

// ServicePermissions returns what the service needs to read a repository and to report there.
func ServicePermissions() tokens.Permissions {
	return tokens.Permissions{
		tokens.Contents: tokens.Read, tokens.Issues: tokens.Write, tokens.PullRequests: tokens.Write, tokens.Checks: tokens.Write,
	}
}

func newAPI(root *url.URL, transport http.RoundTripper) *github.Client {
	api := github.NewClient(&http.Client{Transport: transport})
	api.BaseURL = root
	return api
}

func (c *Client) api(transport http.RoundTripper) *github.Client { return newAPI(c.apiURL, transport) }

// asToken returns a transport that sends a token to the API.
func (c *Client) asToken(token string) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("Authorization", "Bearer "+token)
		return c.transport.RoundTrip(req)
	})
}

// get reads a path of the API for which go-github has no suitable method.
func get[T any](ctx context.Context, api *github.Client, path string, answer *T) (*github.Response, error) {
	req, err := api.NewRequest(http.MethodGet, path, nil)
	if err != nil {
		return nil, err
	}
	resp, err := api.Do(ctx, req, answer)
	return resp, apiError(err)
}

// write does the same for a request whose answer is not needed.
func write[T any](ctx context.Context, api *github.Client, method, path string, body T) error {
	req, err := api.NewRequest(method, path, body)
	if err == nil {
		_, err = api.Do(ctx, req, nil)
	}
	return apiError(err)
}
