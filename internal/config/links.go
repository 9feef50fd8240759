package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

var linkHost = regexp.MustCompile(`^(\*\.[a-z0-9-]+\.)?[a-z0-9][a-z0-9.-]*(:\d{1,5})?$`)

func readLinkHost(v yamldoc.Value) (string, bool) {
	return yamldoc.As(v, "a host", `write it like tracker.acme.example or "*.acme.example", without https:// or a path`, func(word string) (string, bool) {
		word = strings.ToLower(word)
		return word, linkHost.MatchString(word)
	})
}

// LiveHosts returns the hosts to which an agent's words may link: LinkHosts, and that of GitHub's site.
func (c *Config) LiveHosts() []string {
	hosts := slices.Clone(c.LinkHosts)
	if site, err := url.Parse(c.GitHub.URL); err == nil && site.Host != "" {
		hosts = append(hosts, site.Host)
	}
	return hosts
}
