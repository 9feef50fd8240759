package runner

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/run/box"
	"github.com/paddock-app/paddock/sandbox"
)

// brokerSockets names the sockets in dir of the broker that answers box mode's shell and Python.
func brokerSockets(dir string, history []string) *sandbox.Broker {
	return &sandbox.Broker{
		Aliases:   filepath.Join(dir, "aliases"),
		Proxy:     filepath.Join(dir, "proxy"),
		Anonymous: filepath.Join(dir, "anonymous"),
		Implied:   tokenVariable,
		History:   history,
	}
}

// listenForBroker opens the broker's sockets, which must exist before the sandbox does.
func listenForBroker(sockets sandbox.Broker, reach sandbox.Reach, n network, undo *cleanup) (*box.Config, error) {
	aliases, err := sandbox.Listen(sockets.Aliases)
	if err != nil {
		return nil, err
	}
	undo.add(func() error { _ = aliases.Close(); return nil }) // A broker that has started closes it first.
	broker := &box.Config{
		Reach: reach, Policy: n.policy, Permitted: n.policy.PermittedPaths(), Aliases: aliases,
		AgentOnly: slices.AppendSeq([]string{mcpURLVariable, mcpTokenVariable}, maps.Keys(n.telemetry)),
	}
	return broker, errors.Join(serve(sockets.Proxy, n.gateway.ServeProxy), serve(sockets.Anonymous, n.gateway.ServeAnonymous))
}

// relayTelemetry has the gateway at proxy relay to the operator's collector, if there is one, and
// returns the variables that lead there.
func relayTelemetry(l *launcher, through *gateway.Gateway, proxy string) variables {
	collector := l.settings.Telemetry
	if collector.URL == "" {
		return nil
	}
	relay := box.Telemetry{
		URL: collector.URL, Authorization: string(collector.Authorization), Session: l.job.Session, Role: l.job.Role.Name,
		Transport: through.Transport(policy.Grant{Rule: "telemetry", Private: true}),
	}
	through.Handle(box.TelemetryPath, relay)
	return relay.Variables(proxy)
}

// boxBriefing tells the agent where the mode differs from a machine without any refusal that would say so.
func boxBriefing(layout sandbox.Layout) string {
	if !layout.Brokered {
		return ""
	}
	return `
# The shell

Programs other than the shell's basic commands and Python, such as git, make or node, each run in a sandbox of their own. They
do not share the shell's localhost, home or changes to PATH, so one program must start both a server and its client.
Background jobs end with their call. Setting PYTHONPATH, any other PYTHON variable or NODE_OPTIONS in the shell has no effect.
`
}
