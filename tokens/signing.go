package tokens

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/bradleyfalzon/ghinstallation/v2"
)

// signing signs each request as the App, with the latest key.
type signing struct {
	atomic.Pointer[ghinstallation.AppsTransport]
}

func (s *signing) RoundTrip(req *http.Request) (*http.Response, error) {
	return s.Load().RoundTrip(req)
}

func (a *App) signWith(privateKey []byte) (*ghinstallation.AppsTransport, error) {
	signer, err := ghinstallation.NewAppsTransport(a.transport, a.id, privateKey)
	if err != nil {
		return nil, fmt.Errorf("the App's private key is unusable (%w); generate one on the App's settings page", err)
	}
	return signer, nil
}

// Transport returns one whose requests speak as the App itself.
func (a *App) Transport() http.RoundTripper { return &a.signing }

// Rotate signs with another key from now on, for leases that have begun too. It keeps the present key
// if GitHub refuses the new one, but not if GitHub only fails to answer.
func (a *App) Rotate(ctx context.Context, privateKey []byte) error {
	signer, err := a.signWith(privateKey)
	if err != nil {
		return err
	}
	if _, _, err := a.client(signer).Apps.Get(ctx, ""); status(err) == http.StatusUnauthorized {
		return fmt.Errorf("GitHub refuses the new private key: %w", explainUnauthorized(err))
	}
	a.signing.Store(signer)
	return nil
}
