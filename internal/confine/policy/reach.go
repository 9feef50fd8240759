package policy

import (
	"cmp"
	"slices"
	"strings"
)

// ProbeHeader marks a CONNECT as a probe's. The gateway decides what travels in such a tunnel as it
// would anything else, but resolves no name for it and sends nothing on.
const ProbeHeader = "Paddock-Probe"

// Reach is what a list of hosts opens, sorted by what the policy lets a sandbox send there. Presets are
// spelt out, and what is wholly denied is left out.
type Reach struct {
	// Registries take only downloads. Others take anything.
	Registries, Others Hosts
	// GoStorage is the host and path to which Go's proxy redirects, if only that path is open.
	GoStorage string
	// Relays says that some host contacts any other that a download's path names, as Go's proxy does.
	Relays bool
}

// ReachOf sorts the hosts that allow admits and deny does not refuse. An entry that is not valid counts for nothing.
func ReachOf(allow, deny []string) Reach {
	var (
		p     Policy
		reach Reach
	)
	for _, entry := range deny {
		denied, _ := ParseDeny([]string{entry})
		p.deny.members = append(p.deny.members, denied.members...)
	}
	for _, entry := range allow {
		allowed, _ := ParseAllow([]string{entry})
		p.allow.members = append(p.allow.members, allowed.members...)
	}
	for _, m := range p.allow.members {
		switch one := (Hosts{[]member{m}}); {
		case p.deny.Covers(one):
		case registries().Covers(one):
			reach.Registries.members = append(reach.Registries.members, m)
		default:
			reach.Others.members = append(reach.Others.members, m)
		}
	}
	denied := func(host string) bool { _, ok := p.deny.Match(Endpoint{host, httpsPort}); return ok }
	if _, ok := p.goStorageEntry(Endpoint{goStorageHost, httpsPort}); ok && !denied(goStorageHost) {
		reach.GoStorage = goStorageHost + goStoragePath
	}
	reach.Relays = slices.ContainsFunc([]string{goProxyHost, goSumHost}, func(host string) bool {
		_, allowed := p.allow.Match(Endpoint{host, httpsPort})
		return allowed && !denied(host)
	})
	return reach
}

// Samples returns an endpoint that each pattern matches, for a probe to ask for.
func (h Hosts) Samples() []Endpoint {
	samples := make([]Endpoint, len(h.members))
	for i, m := range h.members {
		samples[i] = Endpoint{m.host, cmp.Or(m.port, httpsPort)}
		if m.wildcard {
			samples[i].Host = "paddock-probe." + cmp.Or(strings.TrimPrefix(m.host, "."), "invalid")
		}
	}
	return samples
}
