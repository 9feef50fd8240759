package runner

import (
	"context"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
)

// spentGrace is how long an agent has to read the refusal for a spent budget, and to end by itself.
const spentGrace = 10 * time.Second

// Metering says who counts what a role asks of models.
type Metering struct {
	// Gateway says that the role's mode has one. Without it, only the agent's own count is known.
	Gateway bool
	// Metered says that the gateway meters a model of the role's.
	Metered bool
	// Unmetered names the credentials, variables or agent that lead past the gateway's meter to a model.
	Unmetered []string
}

// Metering says how the role's sessions are counted.
func (r *Runner) Metering(role roles.Role) (m Metering) {
	layout, _ := role.Sandbox.Spec().Layout() // newLauncher reports an unknown mode
	guarded := func(credential string) bool { return r.settings.CredentialAPI(credential).Guarded() }
	m.Gateway, m.Unmetered = layout.Placeholders, r.settings.Unmetered(role)
	m.Metered = m.Gateway && (len(baseURLs(role)) > 0 || slices.ContainsFunc(role.Credentials, guarded))
	return m
}

// baseURLs goes by every agent's variable, since other programs use the same ones.
func baseURLs(role roles.Role) map[modelapi.API]string {
	urls := map[modelapi.API]string{}
	for _, cli := range agent.CLIs() {
		if address := role.Env[cli.Provider.BaseURLVariable]; address != "" {
			urls[modelapi.OfHost(cli.Provider.Host())] = address
		}
	}
	return urls
}

func models(job Job) gateway.Models {
	return gateway.Models{BaseURLs: baseURLs(job.Role), Tools: job.Role.Sandbox.Network.ProviderTools, Meter: job.Meter}
}

// untilSpent returns a context that ends soon after the meter has refused a request for a spent budget.
func untilSpent(ctx context.Context, m *meter.Meter) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	unwatch := context.AfterFunc(m.Spent(), func() { time.AfterFunc(spentGrace, cancel) })
	return ctx, func() {
		unwatch()
		cancel()
	}
}
