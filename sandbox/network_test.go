package sandbox

import (
	"errors"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/confine/modelapi"
)

func TestTheNetworksRowNamesWhatIsLeft(t *testing.T) {
	t.Parallel()
	const (
		around  = "connecting around the gateway, to the host's own ports included"
		counted = ", which the host sees and an owner there may count"
	)
	for name, test := range map[string]struct {
		spec          Spec
		stopped, left []string
		probed        []string
	}{
		"nothing": {stopped: []string{"reaching any host", around}},
		"presets": {
			spec: Spec{Network: Network{Allow: []string{"@pypi", "@go"}}, Credentials: []Credential{{Name: "GH_TOKEN"}}},
			stopped: []string{
				"reaching any host but GitHub and the package registries below",
				"uploading to files.pythonhosted.org, proxy.golang.org, pypi.org, storage.googleapis.com/proxy-golang-org-prod/ and sum.golang.org",
				"writing to GitHub outside its own branch, issue and pull request",
				"using a credential that is not the session's at GitHub and a registry", around,
			},
			left: []string{
				"putting data in the address of a download from GitHub and a registry" + counted,
				"having Go's proxy contact a host of its choosing, with data in a module's path",
			},
			probed: []string{"PUT pypi.org:443", "GET pypi.org:443"},
		},
		"hosts that the operator opened": {
			spec: Spec{
				Network:     Network{Allow: []string{"*.npmjs.org", "@go", "storage.googleapis.com"}, Deny: []string{"@go"}},
				Credentials: []Credential{{Name: "KEY", Hosts: []string{"api.example:8443"}}},
			},
			stopped: []string{
				"reaching any host but api.example:8443, storage.googleapis.com and the package registries below", "uploading to *.npmjs.org",
				"using a credential that is not the session's at api.example:8443 and a registry", "reaching proxy.golang.org and sum.golang.org", around,
			},
			left: []string{
				"sending whatever it has read to api.example:8443 and storage.googleapis.com",
				"naming another site inside TLS to storage.googleapis.com (domain fronting)",
				"putting data in the address of a download from a registry" + counted,
			},
			probed: []string{"PUT paddock-probe.npmjs.org:443", "GET api.example:8443"},
		},
		"a model": {
			spec: Spec{Credentials: []Credential{{Name: "KEY", Hosts: []string{"llm.example"}, API: modelapi.Anthropic}}},
			stopped: []string{
				"reaching any host but llm.example", "sending llm.example anything but requests to a model", "having the model's provider contact another host",
				"using a credential that is not the session's at llm.example", around,
			},
			left:   []string{"showing whatever it has read to the model at llm.example, under the operator's account"},
			probed: []string{"POST llm.example:443", "POST llm.example:443", "GET llm.example:443"},
		},
		"a provider's tool, and a model with no guard": {
			spec: Spec{Network: Network{ProviderTools: []modelapi.Tool{modelapi.WebFetch}}, Credentials: []Credential{
				{Name: "KEY", Hosts: []string{"llm.example"}, API: modelapi.OpenAI}, {Name: "OTHER", Hosts: []string{"cloud.example"}, API: modelapi.Other},
			}},
			stopped: []string{
				"reaching any host but cloud.example and llm.example", "sending llm.example anything but requests to a model",
				"using a credential that is not the session's at cloud.example and llm.example", around,
			},
			left: []string{
				"showing whatever it has read to the model at llm.example, under the operator's account", "sending whatever it has read to cloud.example",
				"having the model's provider run web_fetch, where the gateway cannot see what it contacts",
			},
			probed: []string{"POST llm.example:443", "GET llm.example:443"},
		},
		"publishing": {
			spec: Spec{Network: Network{Allow: []string{"@rubygems"}, Publishes: []string{"rubygems.org"}}},
			stopped: []string{
				"reaching any host but the package registries below", "uploading to index.rubygems.org",
				"using a credential that is not the session's at a registry", around,
			},
			left: []string{
				"uploading to rubygems.org, as far as the operator's rules permit",
				"putting data in the address of a download from a registry" + counted,
			},
			probed: []string{"PUT index.rubygems.org:443", "GET rubygems.org:443"},
		},
	} {
		want := Row{Process: agentProcess, Area: AreaNetwork, Enforced: test.stopped, NotEnforced: test.left}
		var probed []string
		for _, r := range outletsOf(test.spec).requests() {
			probed = append(probed, r.Method+" "+r.Host)
		}
		if diff := cmp.Diff(want, gatewayRow(test.spec)) + cmp.Diff(test.probed, probed); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestProbesCatchAGatewayThatWouldPassAnUploadOn(t *testing.T) {
	t.Parallel()
	inJail(t, func(t *testing.T, f *fixture) {
		f.gateway(http.StatusBadGateway)
		f.Network = Network{Allow: []string{"@npm"}, HasCedarPermits: true}
		probes, err := f.open().Probe(t.Context(), nil)
		if diff := cmp.Diff([]string{"upload to a package registry", "use a stranger's key"}, observed(probes)); diff != "" || !errors.Is(err, ErrContradicted) {
			t.Errorf("%v\n%s", err, diff)
		}
	})
}
