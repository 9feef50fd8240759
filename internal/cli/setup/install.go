package setup

import (
	"context"
	"net/http"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

const (
	askEvery = 2 * time.Second
	// deliveryTime is how long GitHub's news of the installation gets to arrive.
	deliveryTime = 15 * time.Second
)

// awaitInstallation returns once the App is installed, or after wait. Meanwhile it stands in for the
// service and stores deliveries, which GitHub would not send again. That also tries the public URL.
func awaitInstallation(ctx context.Context, cfg *config.Config, wait time.Duration, console *Console) error {
	client, err := github.Open(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	delivered, stop, err := openInbox(ctx, cfg)
	if err != nil {
		console.say("\nDeliveries cannot be taken until the service runs: %v", err)
	} else {
		defer stop()
	}

	console.say("\nWaiting up to %s for that.", wait)
	account := installedOn(ctx, client, wait)
	if account == "" {
		console.say("The App is not installed yet. You can do that at any time, at the address above.")
		return ctx.Err()
	}
	console.say("The App is installed on %s.", account)
	if delivered == nil {
		return nil
	}
	select {
	case <-delivered:
		console.say("GitHub's webhooks arrive here.")
	case <-time.After(deliveryTime):
		console.say("No webhook has arrived. Check that %s leads to %s on this machine.", cfg.PublicURL, cfg.Listen)
	case <-ctx.Done():
	}
	return ctx.Err()
}

// installedOn returns the first account to install the App, or "" if none does in time.
func installedOn(ctx context.Context, client *github.Client, wait time.Duration) string {
	ctx, stop := context.WithTimeout(ctx, wait)
	defer stop()
	for {
		// A new key can take a moment to be known everywhere, and doctor reports a failure that lasts.
		for installation, err := range client.Installations(ctx) {
			if err == nil {
				return installation.Account.Login
			}
		}
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(askEvery):
		}
	}
}

// openInbox takes deliveries at the service's address until stop is called.
func openInbox(ctx context.Context, cfg *config.Config) (delivered <-chan struct{}, stop func(), err error) {
	db, err := store.Open(ctx, cfg.DataDir, string(cfg.Database))
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			db.Close()
		}
	}()
	var secrets []string
	for _, secret := range cfg.GitHub.WebhookSecrets {
		secrets = append(secrets, string(secret))
	}
	intake, err := webhook.NewHandler(secrets, db.Deliveries)
	if err != nil {
		return nil, nil, err
	}
	arrived := make(chan struct{}, 1)
	routes := http.NewServeMux()
	routes.HandleFunc("POST /webhook", func(w http.ResponseWriter, r *http.Request) {
		answer := &statusWriter{ResponseWriter: w}
		intake.ServeHTTP(answer, r)
		if answer.status < http.StatusMultipleChoices && r.Header.Get("X-GitHub-Event") == "installation" {
			select {
			case arrived <- struct{}{}:
			default:
			}
		}
	})
	_, stopServing, err := serve(ctx, cfg.Listen, routes)
	if err != nil {
		return nil, nil, err
	}
	return arrived, func() { stopServing(); db.Close() }, nil
}

// statusWriter notes the status of an answer.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
