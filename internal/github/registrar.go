package github

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/google/go-github/v66/github"
)

// Registrar finishes GitHub's manifest flow, which needs no App yet.
type Registrar struct {
	api       *github.Client
	transport *apiTransport
}

// NewRegistrar returns the Registrar of the GitHub at apiURL. It makes no request.
func NewRegistrar(apiURL, caFile string) (*Registrar, error) {
	api, err := url.Parse(apiURL + "/")
	if err != nil {
		return nil, err
	}
	transport, err := newAPITransport(api, caFile)
	if err != nil {
		return nil, err
	}
	return &Registrar{api: newAPI(api, transport), transport: transport}, nil
}

// Close drops idle connections.
func (r *Registrar) Close() { r.transport.next.CloseIdleConnections() }

// NewApp is an App that was just created, with its secrets.
type NewApp struct {
	ID                                      int64
	Name, Owner, URL, ClientID              string
	ClientSecret, WebhookSecret, PrivateKey string
}

// Convert trades a code for the App that was just created. GitHub tells its key and secrets only this once.
func (r *Registrar) Convert(ctx context.Context, code string) (*NewApp, error) {
	ctx, stop := context.WithTimeout(ctx, time.Minute)
	defer stop()
	app, _, err := r.api.Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if err != nil {
		return nil, fmt.Errorf("fetch the new App's key: %w", apiError(err))
	}
	return &NewApp{
		ID: app.GetID(), Name: app.GetName(), Owner: app.GetOwner().GetLogin(), URL: app.GetHTMLURL(), ClientID: app.GetClientID(),
		ClientSecret: app.GetClientSecret(), WebhookSecret: app.GetWebhookSecret(), PrivateKey: app.GetPEM(),
	}, nil
}
