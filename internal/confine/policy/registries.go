package policy

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// DownloadOnly is the rule that refuses anything but a download from a package registry.
const DownloadOnly = "registry: download only"

// Go's proxy redirects to a host on which anyone can have a bucket. Whoever may reach the proxy may
// download under its path there, and that host is in no preset.
const (
	goProxyHost   = "proxy.golang.org"
	goSumHost     = "sum.golang.org"
	goStorageHost = "storage.googleapis.com"
	goStoragePath = "/proxy-golang-org-prod/"
)

const httpsPort = 443

// presets names the hosts from which each package manager downloads. Shared storage domains, on
// which anyone can receive uploads, are left out on purpose.
func presets() map[string][]string {
	return map[string][]string{
		"@cargo":    {"crates.io", "index.crates.io", "static.crates.io"},
		"@go":       {goProxyHost, goSumHost},
		"@gradle":   {"services.gradle.org", "downloads.gradle.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"},
		"@maven":    {"repo.maven.apache.org", "repo1.maven.org"},
		"@npm":      {"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"},
		"@pypi":     {"pypi.org", "files.pythonhosted.org"},
		"@rubygems": {"rubygems.org", "index.rubygems.org"},
	}
}

func preset(name string) ([]pattern, error) {
	known := presets()
	hosts, ok := known[strings.ToLower(name)]
	if !ok {
		return nil, fmt.Errorf("no such preset; choose from %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	patterns := make([]pattern, len(hosts))
	for i, host := range hosts {
		patterns[i] = pattern{host: host}
	}
	return patterns, nil
}

// registries are the presets' hosts, and the other names under which the same registries take uploads.
var registries = sync.OnceValue(func() Hosts {
	var all Hosts
	for _, hosts := range presets() {
		for _, host := range hosts {
			all.members = append(all.members, member{pattern: pattern{host: host}})
		}
	}
	for _, domain := range []string{"crates.io", "maven.org", "npmjs.com", "npmjs.org", "pypi.org", "pythonhosted.org", "rubygems.org", "yarnpkg.com"} {
		all.members = append(all.members, member{pattern: pattern{host: domain}}, member{pattern: pattern{host: "." + domain, wildcard: true}})
	}
	return all
})

// IsRegistry says whether an endpoint is a package registry's, which is for downloads however it was allowed.
func (p *Policy) IsRegistry(endpoint Endpoint) bool {
	_, registry := registries().Match(endpoint)
	_, storage := p.goStorageEntry(endpoint)
	return registry || storage
}

// goStorageEntry returns the entry that allows Go's proxy, if endpoint is its storage and has no entry of its own.
func (p *Policy) goStorageEntry(endpoint Endpoint) (entry string, ok bool) {
	if endpoint != (Endpoint{goStorageHost, httpsPort}) {
		return "", false
	}
	proxy := Endpoint{goProxyHost, httpsPort}
	_, listed := p.allow.Match(endpoint)
	_, denied := p.deny.Match(proxy)
	entry, ok = p.allow.Match(proxy)
	return entry, ok && !listed && !denied
}

// checkDownload turns a decision that allows a request to a registry into a refusal, unless the request
// is a download or publish, the operator's rule for it, is set.
func (p *Policy) checkDownload(req *Request, d Decision, publish *rule) Decision {
	if req.Action.cedarAction() != HTTPRequest || !p.IsRegistry(req.Endpoint) {
		return d
	}
	download := !isWrite(req.HTTP.Method) && !req.HTTP.Sends
	if req.Endpoint.Host == goStorageHost {
		if download && strings.HasPrefix(req.HTTP.Path, goStoragePath) && !ambiguous(req.HTTP.Path) || p.connectsUnlisted(req) {
			return d
		}
		return refuse(DownloadOnly, "%s is open only for downloading Go's modules, under %s; anyone can receive uploads in its other buckets", goStorageHost, goStoragePath)
	}
	switch {
	case download:
		return d
	case publish != nil:
		d.Rule = publish.id
		return d
	}
	return refuse(DownloadOnly, "%s is a package registry, and takes only GET and HEAD with no body; "+
		"to publish, the operator's sandbox.policy needs a permit that names this host and the method", req.Endpoint.Host)
}

// connectsUnlisted says whether a grant or a permit admits a request's connection without the help of a list.
func (p *Policy) connectsUnlisted(req *Request) bool {
	connect := Request{Action: NetConnect, Endpoint: req.Endpoint}
	return req.Grant.Rule != "" || p.authorize(&connect, false, p.history.permitted[NetConnect]).permit != nil
}

// spellsOut says whether the rule names both the host and the method of a request.
func (r *rule) spellsOut(req *Request) bool {
	return slices.Contains(r.hosts, req.Endpoint.Host) && slices.Contains(r.methods, req.HTTP.Method)
}

// PublishesTo returns the registries' hosts to which a text's permits, if they are the operator's, could allow an upload.
func PublishesTo(text string) (hosts []string) {
	rules, _ := parse(text)
	for _, r := range rules {
		writes := slices.ContainsFunc(r.methods, isWrite)
		for _, host := range r.hosts {
			if _, registry := registries().Match(Endpoint{Host: host}); registry && writes && !r.forbids() {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

func isWrite(method string) bool { return method != http.MethodGet && method != http.MethodHead }
