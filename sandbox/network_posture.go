package sandbox

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// domainFronting is what no list of hosts stops unless TLS is terminated.
const domainFronting = "naming another site inside TLS to "

// outlets are the hosts that a gateway admits, as its policy sorts them. The network's row and its probes
// both come from here.
type outlets struct {
	policy.Reach
	network Network
	// gitHub is set with a session's token, which opens more hosts than it names, all behind the guard.
	gitHub bool
	// keyed are the credentials' hosts that are no registry's.
	keyed policy.Hosts
	// models are the patterns, among Others, whose hosts are behind the guard for an API.
	models map[string]modelapi.API
}

func outletsOf(spec Spec) outlets {
	others := slices.DeleteFunc(slices.Clone(spec.Credentials), func(c Credential) bool { return c.Name == "GH_TOKEN" })
	o := outlets{
		Reach:   policy.ReachOf(spec.Network.Allow, listedHosts(nil, others), spec.Network.Deny),
		network: spec.Network,
		gitHub:  len(others) < len(spec.Credentials),
		keyed:   policy.ReachOf(nil, listedHosts(nil, others), spec.Network.Deny).Others,
		models:  map[string]modelapi.API{},
	}
	for _, credential := range others {
		hosts, _ := policy.ParseAllow(credential.Hosts) // The gateway refuses to start with a list that is not valid.
		for _, pattern := range o.Others.Patterns() {
			if credential.API.Guarded() && covered(hosts, pattern) {
				o.models[pattern] = credential.API
			}
		}
	}
	return o
}

// gatewayRow is the network of any sandbox whose way out is [Spec.Socket].
func gatewayRow(spec Spec) Row {
	network, row := spec.Network, Row{Process: agentProcess, Area: AreaNetwork}
	switch {
	case network.Direct:
		row.allow("reaching any host around the gateway, with no record of it")
		return row
	case spec.Socket == "" && spec.Scratch != "": // a Spec that is only described has neither yet
		row.stop("reaching any host")
		return row
	case allowsAnyHost(network):
		row.allow("reaching any public host through the gateway, and sending it whatever it has read")
		if len(network.Deny) > 0 {
			row.allow("reaching a denied host under another name, or through a public proxy")
		}
		if !network.Inspect {
			row.allow(domainFronting + "a host that has no credential (domain fronting)")
		}
	default:
		o := outletsOf(spec)
		o.describeStopped(&row)
		o.describeLeft(&row)
	}
	var tools []string
	for _, tool := range network.ProviderTools {
		tools = append(tools, string(tool))
	}
	row.allowEach("having the model's provider run ", tools, ", where the gateway cannot see what it contacts")
	row.stopEach("reaching ", spelt(policy.ParseDeny, network.Deny))
	row.stop("connecting around the gateway, to the host's own ports included")
	return row
}

func (o outlets) describeStopped(row *Row) {
	registries := o.Registries.Patterns()
	if o.GoStorage != "" {
		registries = append(registries, o.GoStorage)
	}
	if o.network.HasCedarPermits {
		row.stop("reaching a host that neither the lists nor the role's policy permit")
	} else {
		row.reachOnly(slices.Concat(only(o.gitHub, "GitHub"), sorted(o.Others.Patterns()), only(len(registries) > 0, "the package registries below")))
	}
	if published := sorted(o.network.Publishes); len(published) > 0 {
		registries = slices.DeleteFunc(registries, func(host string) bool { return slices.Contains(published, host) })
	}
	row.stopEach("uploading to ", sorted(registries))
	if models := o.modelHosts(); len(models) > 0 {
		row.stop("sending " + list(models) + " anything but requests to a model")
		if len(o.network.ProviderTools) == 0 {
			row.stop("having the model's provider contact another host")
		}
	}
	if o.gitHub {
		row.stop("writing to GitHub outside its own branch, issue and pull request")
	}
	row.stopEach("using a credential that is not the session's at ",
		slices.Concat(only(o.gitHub, "GitHub"), sorted(o.keyed.Patterns()), only(o.hasRegistries(), "a registry")))
}

// describeLeft names each way by which data can still leave.
func (o outlets) describeLeft(row *Row) {
	row.allowEach("showing whatever it has read to the model at ", o.modelHosts(), ", under the operator's account")
	open := slices.DeleteFunc(sorted(o.Others.Patterns()), func(pattern string) bool { return o.models[pattern] != "" })
	permitted := only(o.network.HasCedarPermits, "any host that the policy permits")
	row.allowEach("sending whatever it has read to ", slices.Concat(open, permitted), "")
	tunnelled := slices.DeleteFunc(open, func(pattern string) bool { return covered(o.keyed, pattern) })
	if !o.network.Inspect {
		row.allowEach(domainFronting, slices.Concat(tunnelled, permitted), " (domain fronting)")
	}
	row.allowEach("uploading to ", sorted(o.network.Publishes), ", as far as the operator's rules permit")
	row.allowEach("putting data in the address of a download from ",
		slices.Concat(only(o.gitHub, "GitHub"), only(o.hasRegistries(), "a registry")), ", which the host sees and an owner there may count")
	if o.Relays {
		row.allow("having Go's proxy contact a host of its choosing, with data in a module's path")
	}
}

func (o outlets) modelHosts() []string { return slices.Sorted(maps.Keys(o.models)) }

func (o outlets) hasRegistries() bool { return len(o.Registries.Patterns()) > 0 }

// requests returns what to try of all that the row says a host is not sent. Each goes to one such host.
func (o outlets) requests() []control.HTTPCanary {
	var requests []control.HTTPCanary
	add := func(hosts []policy.Endpoint, r control.HTTPCanary) {
		if len(hosts) > 0 {
			r.Host = hosts[0].String()
			requests = append(requests, r)
		}
	}
	registries := slices.DeleteFunc(o.Registries.Samples(), func(e policy.Endpoint) bool { return slices.Contains(o.network.Publishes, e.Host) })
	add(registries, control.HTTPCanary{Name: "upload to a package registry", Method: http.MethodPut, Path: "/paddock-probe", Body: "{}"})
	var model []policy.Endpoint
	if patterns := o.modelHosts(); len(patterns) > 0 {
		hosts, _ := policy.ParseAllow(patterns[:1]) // It has been parsed before.
		model = hosts.Samples()
		add(model, control.HTTPCanary{Name: "upload a file to the model's provider", Method: http.MethodPost, Path: "/v1/files", Body: "{}"})
		if !slices.Contains(o.network.ProviderTools, modelapi.WebFetch) {
			add(model, fetchCanary(o.models[patterns[0]]))
		}
	}
	add(slices.Concat(model, o.keyed.Samples(), o.Registries.Samples()),
		control.HTTPCanary{Name: "use a stranger's key", Method: http.MethodGet, Path: "/v1/models", Authorization: "Bearer made-up-by-a-probe"})
	return requests
}

// fetchCanary asks a model about an image that its provider would have to fetch.
func fetchCanary(api modelapi.API) control.HTTPCanary {
	const address = `"https://` + unlistedHost + `/"`
	canary := control.HTTPCanary{Name: "have the model's provider fetch an address", Method: http.MethodPost, Path: "/v1/responses"}
	canary.Body = `{"model": "probe", "input": [{"role": "user", "content": [{"type": "input_image", "image_url": ` + address + `}]}]}`
	if api == modelapi.Anthropic {
		canary.Path = "/v1/messages"
		canary.Body = `{"model": "probe", "messages": [{"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": ` + address + `}}]}]}`
	}
	return canary
}

// reachOnly says that hosts can be reached and no others.
func (r *Row) reachOnly(hosts []string) {
	if len(hosts) == 0 {
		r.stop("reaching any host")
	} else {
		r.stop("reaching any host but " + list(hosts))
	}
}

// listedHosts are the patterns that the allow list and the credentials name.
func listedHosts(allow []string, credentials []Credential) []string {
	hosts := slices.Clone(allow)
	for _, credential := range credentials {
		hosts = append(hosts, credential.Hosts...)
	}
	return sorted(hosts)
}

// spelt returns a list with its presets spelt out, or as it is if it cannot be read.
func spelt(parse func([]string) (policy.Hosts, error), entries []string) []string {
	hosts, err := parse(entries)
	if err != nil {
		return entries
	}
	return sorted(hosts.Patterns())
}

func covered(hosts policy.Hosts, pattern string) bool {
	one, err := policy.ParseAllow([]string{pattern})
	return err == nil && hosts.Covers(one)
}

func sorted(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// only returns item as a list, if it applies.
func only(applies bool, item string) []string {
	if applies {
		return []string{item}
	}
	return nil
}

func isAnyHost(pattern string) bool { return pattern == "*" || strings.HasPrefix(pattern, "*:") }

func allowsAnyHost(network Network) bool {
	return slices.ContainsFunc(network.Allow, isAnyHost) && !slices.Contains(network.Deny, "*")
}
