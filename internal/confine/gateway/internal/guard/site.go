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

const hostedContent = ".githubusercontent.com"

// site is where one GitHub lives: github.com, a GHE.com tenant or an Enterprise Server.
type site struct {
	web, api policy.Endpoint
	// restRoot and graphQLPath are on api. restRoot has no trailing slash, and is often empty.
	restRoot, graphQLPath string
	// files are the hosts that serve a repository's contents under /owner/name.
	files []string
	// filePaths stand in for them on an Enterprise Server without subdomain isolation.
	filePaths []string
	// storage has the endings of the other hosts to which GitHub may send a client for a download.
	storage []string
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
		content = hostedContent
	}
	s := site{
		web:         web,
		api:         api,
		restRoot:    restRoot,
		graphQLPath: strings.TrimSuffix(restRoot, "/v3") + "/graphql",
		files:       []string{"codeload." + web.Host, "raw" + content},
		assets:      []string{"objects" + content, "release-assets" + content, "media" + content, "github-cloud" + content},
		otherHosts:  []string{"www." + web.Host, "gist." + web.Host, "uploads." + web.Host, "ssh." + web.Host},
	}
	if web.Host == "github.com" || strings.HasSuffix(web.Host, ".ghe.com") {
		s.storage = []string{"." + web.Host, hostedContent, ".blob.core.windows.net", ".s3.amazonaws.com"}
	} else {
		s.storage, s.filePaths = []string{"." + web.Host}, []string{"/raw/", "/codeload/", "/_codeload/"}
	}
	return s, nil
}

// fileRepo returns the repository whose contents an address serves, if it is such an address.
func (s site) fileRepo(endpoint policy.Endpoint, path string) (repo string, ok bool) {
	if slices.Contains(s.files, endpoint.Host) {
		repo, _ = cutRepo(strings.TrimPrefix(path, "/"))
		return repo, true
	}
	for _, prefix := range s.filePaths {
		if rest, ok := strings.CutPrefix(path, prefix); ok && endpoint == s.web {
			repo, _ = cutRepo(rest)
			return repo, true
		}
	}
	return "", false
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
