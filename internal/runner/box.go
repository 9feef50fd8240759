package runner

import (
	"errors"
	"maps"
	"net"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/box"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/policy"
	"github.com/paddock-app/paddock/sandbox"
)

// brokerage is what a mode whose shell and Python need a broker adds to an enclosure.
type brokerage struct {
	config box.Config
	broker *box.Broker // nil until the sandbox has opened
	// telemetry holds the variables that lead to the relay, if the operator names a collector.
	telemetry map[string]string
}

// prepareBroker completes the Spec, and returns the places that policy must hold files to.
func (e *enclosure) prepareBroker() (policy.Files, error) {
	e.spec.Broker = &sandbox.Broker{
		Aliases:      filepath.Join(e.dir, "aliases"),
		Interpreters: filepath.Join(e.dir, "interpreters"),
		Proxy:        filepath.Join(e.dir, "proxy"),
		Anonymous:    filepath.Join(e.dir, "anonymous"),
		Implied:      tokenVariable,
		History:      e.job.Borrowed,
	}
	if _, err := e.lentDir(); err != nil {
		return policy.Files{}, err
	}
	reach, err := e.spec.Reach()
	e.brokerage = &brokerage{config: box.Config{Reach: reach, AgentOnly: []string{mcpURLVariable, mcpTokenVariable}}}
	return box.Files(reach), err
}

// listenForBroker opens the broker's sockets, which must exist before the sandbox does.
func (e *enclosure) listenForBroker(rules *policy.Policy) (err error) {
	config, sockets := &e.brokerage.config, e.spec.Broker
	config.Policy = rules
	if config.Aliases, err = sandbox.Listen(sockets.Aliases); err != nil {
		return err
	}
	if config.Interpreters, err = sandbox.Listen(sockets.Interpreters); err != nil {
		return err
	}
	proxy, err := sandbox.Listen(sockets.Proxy)
	if err != nil {
		return err
	}
	go e.gateway.ServeProxy(proxy) //nolint:errcheck // If it stops early programs have no way out, which is safe.
	anonymous, err := sandbox.Listen(sockets.Anonymous)
	if err != nil {
		return err
	}
	go e.gateway.ServeAnonymous(anonymous) //nolint:errcheck // Likewise.
	if e.config.Telemetry.URL != "" {
		e.relayTelemetry()
	}
	return nil
}

func (e *enclosure) relayTelemetry() {
	collector, b := e.config.Telemetry, e.brokerage
	relay := box.Telemetry{
		URL: collector.URL, Authorization: string(collector.Authorization), Session: e.job.Session, Role: e.job.Role.Name,
		Transport: e.gateway.Transport(policy.Grant{Rule: "telemetry", Private: true}),
	}
	e.gateway.Handle(box.TelemetryPath, relay)
	b.telemetry = relay.Variables(e.layout.Proxy)
	b.config.AgentOnly = slices.AppendSeq(b.config.AgentOnly, maps.Keys(b.telemetry))
}

// withTelemetry adds the collector to what a posture says that the agent can reach.
func withTelemetry(posture sandbox.Posture, collector config.Telemetry) sandbox.Posture {
	layout, _ := sandbox.Spec{Mode: posture.Mode}.Layout() // an unknown mode has no rows
	i := slices.IndexFunc(posture.Rows, func(row sandbox.Row) bool { return row.Area == sandbox.AreaNetwork })
	if collector.URL == "" || !layout.Brokered || i < 0 {
		return posture
	}
	posture.Rows = slices.Clone(posture.Rows)
	row := &posture.Rows[i]
	row.NotEnforced = append(slices.Clip(row.NotEnforced), "sending whatever it has read to the operator's telemetry collector")
	return posture
}

func (b *brokerage) start(spec sandbox.Spec, jails *sandbox.Sandbox) {
	b.config.Spec, b.config.Jails = spec, jails
	b.broker = box.Start(b.config)
}

func (b *brokerage) close() error {
	if b.broker != nil {
		return b.broker.Close()
	}
	var errs []error
	for _, listener := range []net.Listener{b.config.Aliases, b.config.Interpreters} {
		if listener != nil {
			errs = append(errs, listener.Close())
		}
	}
	return errors.Join(errs...)
}
