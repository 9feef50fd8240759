package policy

import (
	"errors"
	"strconv"
	"strings"
)

// pattern is a set of endpoints.
type pattern struct {
	// host is canonical. With wildcard set it is a suffix: ".example.com", or empty for any host.
	host     string
	wildcard bool
	port     uint16 // zero for any
}

// parsePattern reads "name", "*.name", "*", an IPv4 address or a bracketed IPv6 address, each with
// an optional ":port".
func parsePattern(s string) (pattern, error) {
	if strings.ContainsAny(s, "/?#@") {
		return pattern{}, errors.New(`write a host and perhaps a port, as in "example.com:443", with no scheme, user, path or range`)
	}
	host, port, err := splitPort(s)
	if err != nil {
		return pattern{}, err
	}
	if host == "*" {
		return pattern{wildcard: true, port: port}, nil
	}
	if parent, ok := strings.CutPrefix(host, "*."); ok {
		parent, err = canonicalName(parent)
		return pattern{host: "." + parent, wildcard: true, port: port}, err
	}
	host, err = canonicalHost(host)
	return pattern{host: host, port: port}, err
}

// covers says whether every endpoint of other is one of p's.
func (p pattern) covers(other pattern) bool {
	if p.port != 0 && p.port != other.port {
		return false
	}
	if p.wildcard {
		return strings.HasSuffix(other.host, p.host)
	}
	return !other.wildcard && p.host == other.host
}

func (p pattern) matches(e Endpoint) bool {
	return p.covers(pattern{host: e.Host, port: e.Port})
}

func (p pattern) String() string {
	s := p.host
	switch {
	case p.wildcard:
		s = "*" + s
	case strings.Contains(s, ":"):
		s = "[" + s + "]"
	}
	if p.port != 0 {
		s += ":" + strconv.Itoa(int(p.port))
	}
	return s
}
