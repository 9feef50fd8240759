package runner

import (
	"net"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/internal/confine/gateway"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/run/box"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// tokenVariable holds the job's token, or its placeholder.
const tokenVariable = "GH_TOKEN"

// access is what a child may use beside its Spec's hosts and the job's repository.
type access struct {
	// credentials names those of the operator's that it holds.
	credentials []string
	// push lets it push to the job's branch, if the job may.
	push bool
	// policy, if not nil, is another child's, which it shares.
	policy *policy.Policy
}

// network is a child's policy, credentials and gateway.
type network struct {
	policy      *policy.Policy
	credentials []gateway.Credential
	// gateway is nil in a mode that has none, whose commands get real credentials.
	gateway *gateway.Gateway
	// broker is nil unless the mode's shell and Python need one. It lacks only the open sandbox.
	broker *box.Config
	// telemetry holds the variables that lead to the broker's relay, if the operator names a collector.
	telemetry variables
}

// withAccessPaths adds to spec the sockets and the files in dir that a child with access has.
func withAccessPaths(spec sandbox.Spec, layout sandbox.Layout, dir string, history []string) sandbox.Spec {
	spec.ReadOnlyMounts = slices.Concat(spec.ReadOnlyMounts, []string{filesDir(dir)})
	if layout.Placeholders {
		spec.Socket = filepath.Join(dir, "socket")
	}
	if layout.Brokered {
		spec.Broker = brokerSockets(dir, history)
	}
	return spec
}

// connect serves the sockets that [withAccessPaths] has put in spec. What it starts is added to undo.
func connect(l *launcher, spec sandbox.Spec, layout sandbox.Layout, a access, undo *cleanup) (n network, err error) {
	for _, name := range a.credentials {
		credential, err := l.settings.Credential(name)
		if err != nil {
			return n, err
		}
		l.job.Secrets.Add(string(credential.Value))
		n.credentials = append(n.credentials, gateway.Credential{
			Name: name, Value: string(credential.Value), Hosts: credential.Hosts, API: credential.API, Latest: l.settings.latest(name),
		})
	}
	limits := rules(spec.Network, l.job.Role, l.settings.PrivateHosts)
	var reach sandbox.Reach
	if spec.Broker != nil {
		if reach, err = spec.Reach(); err != nil {
			return n, err
		}
		limits.Files = box.Files(reach)
	}
	if n.policy = a.policy; n.policy == nil {
		if n.policy, err = policy.New(limits, l.decisions); err != nil {
			return n, err
		}
	}
	if spec.Socket == "" {
		return n, nil
	}

	n.gateway, err = gateway.New(gateway.Config{
		Policy: n.policy, Credentials: n.credentials, GitHub: guard(l, a.push), Models: models(l.job), Secrets: l.job.Secrets,
		Inspect: spec.Network.Inspect, CAFile: l.settings.CAFile, SpoolDir: l.dir, Address: layout.Proxy,
	})
	if err != nil {
		return n, err
	}
	undo.add(n.gateway.Close)
	if spec.Broker != nil {
		n.telemetry = relayTelemetry(l, n.gateway, layout.Proxy)
		if n.broker, err = listenForBroker(*spec.Broker, reach, n, undo); err != nil {
			return n, err
		}
	}
	return n, serve(spec.Socket, n.gateway.Serve)
}

// serve listens on a socket for one of a gateway's methods, whose Close ends that.
func serve(socket string, method func(net.Listener) error) error {
	listener, err := sandbox.Listen(socket)
	if err == nil {
		go method(listener) //nolint:errcheck // If it stops early the sandbox has no way out, which is safe.
	}
	return err
}

// rules returns what a child's requests are held to.
func rules(hosts sandbox.Network, role roles.Role, privateHosts []string) policy.Rules {
	rules := policy.Rules{Allow: hosts.Allow, Deny: hosts.Deny, Private: privateHosts, NoStock: role.Sandbox.NoStockPolicy}
	if hosts.Direct {
		rules.Allow = []string{"*"} // A list would bind only the tools that obey the proxy variables.
	}
	for _, p := range role.Sandbox.Policies {
		rules.Sources = append(rules.Sources, policy.Source{
			File: p.Origin.File, Line: p.Origin.Line, Text: p.Text, Bounded: !p.Operator, Ceiling: p.Ceiling,
		})
	}
	return rules
}

func guard(l *launcher, push bool) *gateway.GitHub {
	repo := l.job.GitHub
	if repo == nil {
		return nil
	}
	guard := &gateway.GitHub{
		URL: l.settings.GitHub.URL, APIURL: l.settings.GitHub.APIURL, Writes: l.writes,
		Repo: repo.Repo, Number: repo.Number, Token: repo.Token, Pacer: repo.Pacer, ReadRepos: repo.ReadRepos,
		BeforeDiscussion: repo.BeforeDiscussion, Hygiene: repo.Hygiene,
	}
	if push && repo.CheckPush != nil {
		guard.Branch, guard.CheckPush = repo.Branch, repo.CheckPush
	}
	return guard
}

// gitHubHosts returns the site's host, and then the API's if that is another.
func gitHubHosts(gitHub Site) []string {
	return slices.Compact([]string{hostOf(gitHub.URL), hostOf(gitHub.APIURL)})
}

// hostOf returns the host, with any port, of a URL that was validated when the operator's file was read.
func hostOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return u.Host
}
