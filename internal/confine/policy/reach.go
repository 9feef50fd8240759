package policy

import (
	"cmp"
	"slices"
	"strings"
)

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

// ReachOf sorts the hosts that allow or a grant admits, and that deny does not refuse. An entry that is
// not valid counts for nothing.
func ReachOf(allow, granted, deny []string) Reach {
	var reach Reach
	p := Policy{allow: parseValid(ParseAllow, allow), deny: parseValid(ParseDeny, deny)}
	all := parseValid(ParseAllow, slices.Concat(allow, granted))
	for _, m := range all.members {
		switch one := (Hosts{[]member{m}}); {
		case p.deny.Covers(one):
		case registries().Covers(one):
			reach.Registries.members = append(reach.Registries.members, m)
		default:
			reach.Others.members = append(reach.Others.members, m)
		}
	}
	denied := func(host string) bool { _, ok := p.deny.Match(Endpoint{host, httpsPort}); return ok }
	storage := Endpoint{goStorageHost, httpsPort}
	_, open := all.Match(storage)
	if _, ok := p.goStorageEntry(storage); ok && !open && !denied(goStorageHost) {
		reach.GoStorage = goStorageHost + goStoragePath
	}
	reach.Relays = slices.ContainsFunc([]string{goProxyHost, goSumHost}, func(host string) bool {
		_, allowed := all.Match(Endpoint{host, httpsPort})
		return allowed && !denied(host)
	})
	return reach
}

func parseValid(parse func([]string) (Hosts, error), entries []string) (all Hosts) {
	for _, entry := range entries {
		one, _ := parse([]string{entry})
		all.members = append(all.members, one.members...)
	}
	return all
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
