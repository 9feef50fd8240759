package guard

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	sshPort   = 22
	httpPort  = 80
	httpsPort = 443
	gitPort   = 9418
)

// site is where one GitHub lives: github.com, a GHE.com tenant or an Enterprise Server.
type site struct {
	web, api policy.Endpoint
	// restRoot and graphQLPath are on api. restRoot has no trailing slash, and is often empty.
	restRoot, graphQLPath string
	// files are the hosts that serve a repository's contents under /owner/name.
	files []string
	// assets are the hosts that serve downloads at signed addresses.
	assets []string
	// otherHosts are other hosts through which GitHub can be written to. They need an allow entry.
	otherHosts []string
}

func newSite(webURL, apiURL string) (site, error) {
	web, _, err := parseRoot(webURL)
	if err != nil {
		return site{}, err
	}
	api, restRoot, err := parseRoot(apiURL)
	if err != nil {
		return site{}, err
	}
	content := "." + web.Host
	if web.Host == "github.com" {
		content = ".githubusercontent.com"
	}
	return site{
		web:         web,
		api:         api,
		restRoot:    restRoot,
		graphQLPath: strings.TrimSuffix(restRoot, "/v3") + "/graphql",
		files:       []string{"codeload." + web.Host, "raw" + content},
		assets:      []string{"objects" + content, "release-assets" + content, "media" + content, "github-cloud" + content},
		otherHosts:  []string{"www." + web.Host, "gist." + web.Host, "uploads." + web.Host, "ssh." + web.Host},
	}, nil
}

func parseRoot(raw string) (policy.Endpoint, string, error) {
	u, err := url.Parse(raw)
	if err != nil {
		return policy.Endpoint{}, "", fmt.Errorf("github access: %w", err)
	}
	endpoint, err := policy.ParseEndpoint(u.Host, httpsPort)
	if err != nil {
		return policy.Endpoint{}, "", fmt.Errorf("github access: %q: %w", raw, err)
	}
	return endpoint, strings.TrimSuffix(u.Path, "/"), nil
}

// Covers says whether endpoint is GitHub's, so that nothing may reach it unexamined.
func (s site) Covers(endpoint policy.Endpoint) bool {
	ports := []uint16{s.web.Port, s.api.Port, httpsPort, httpPort, sshPort, gitPort}
	return slices.Contains(ports, endpoint.Port) && (s.grants(endpoint.Host) || slices.Contains(s.otherHosts, endpoint.Host))
}

// Admit returns what the policy should weigh about a connection to an endpoint that is covered.
func (s site) Admit(endpoint policy.Endpoint) (policy.Grant, *policy.Denial) {
	switch {
	case endpoint.Port != httpsPort && endpoint != s.web && endpoint != s.api:
		return policy.Grant{}, &policy.Denial{Rule: ruleProtocol, Reason: httpsOnly}
	case s.grants(endpoint.Host):
		return policy.Grant{Rule: ruleHost, Private: true}, nil
	default:
		return policy.Grant{}, nil
	}
}

const httpsOnly = "GitHub is reached over HTTPS only; use an https:// URL"

// Upstream returns where a request for endpoint goes. gh cannot be told a port, so port 443 stands
// for the one that GitHub is configured on.
func (s site) Upstream(endpoint policy.Endpoint) policy.Endpoint {
	switch {
	case endpoint == s.web || endpoint.Port != httpsPort:
		return endpoint
	case endpoint.Host == s.api.Host:
		return s.api
	case endpoint.Host == s.web.Host:
		return s.web
	default:
		return endpoint
	}
}

func (s site) grants(host string) bool {
	return host == s.web.Host || host == s.api.Host || slices.Contains(s.files, host) || slices.Contains(s.assets, host)
}
