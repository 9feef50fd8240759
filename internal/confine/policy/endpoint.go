package policy

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const (
	maxNameLength  = 253
	maxLabelLength = 63
	// maxSpelling leaves room for a wildcard, a trailing dot and a port.
	maxSpelling = maxNameLength + len("*..:65535")
)

// Endpoint is a host and a port in their one canonical spelling, so that == compares them.
type Endpoint struct {
	// Host is a lowercase name with no trailing dot, or an IP address with no brackets.
	Host string
	Port uint16
}

// ParseEndpoint reads "host:port" or "[address]:port". The port may be left out unless
// defaultPort is zero.
func ParseEndpoint(authority string, defaultPort uint16) (Endpoint, error) {
	if len(authority) > maxSpelling {
		return Endpoint{}, fmt.Errorf("a host name has at most %d characters", maxNameLength)
	}
	spelt, port, err := splitPort(authority)
	if err != nil {
		return Endpoint{}, err
	}
	host, err := canonicalHost(spelt)
	if err != nil {
		return Endpoint{}, err
	}
	if port == 0 {
		port = defaultPort
	}
	if port == 0 {
		return Endpoint{}, errors.New("the port is missing")
	}
	return Endpoint{Host: host, Port: port}, nil
}

// String returns "host:port", with an IPv6 address in brackets.
func (e Endpoint) String() string {
	return net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port)))
}

// entry spells the list entry that a person would write for e.
func (e Endpoint) entry() string {
	if e.Port == 80 || e.Port == 443 {
		return pattern{host: e.Host}.String()
	}
	return e.String()
}

// splitPort leaves the host's brackets on, and returns port zero if there is none.
func splitPort(s string) (string, uint16, error) {
	i := strings.LastIndexByte(s, ':')
	if i < 0 || strings.HasSuffix(s, "]") {
		return s, 0, nil
	}
	port, err := strconv.ParseUint(s[i+1:], 10, 16)
	if err != nil || s[i+1] == '0' {
		return "", 0, errors.New("a port is a number from 1 to 65535 with no leading zeros")
	}
	return s[:i], uint16(port), nil
}

func canonicalHost(s string) (string, error) {
	if strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]") {
		addr, err := netip.ParseAddr(s[1 : len(s)-1])
		if err != nil || !addr.Is6() || addr.Zone() != "" {
			return "", errors.New("brackets hold one IPv6 address, with no wildcard or zone")
		}
		return addr.Unmap().String(), nil
	}
	if addr, err := netip.ParseAddr(strings.TrimSuffix(s, ".")); err == nil && addr.Is4() {
		return addr.String(), nil
	}
	return canonicalName(s)
}

func canonicalName(s string) (string, error) {
	name := strings.TrimSuffix(s, ".")
	if len(name) > maxNameLength {
		return "", fmt.Errorf("a host name has at most %d characters", maxNameLength)
	}
	for _, r := range name {
		if err := checkNameRune(r); err != nil {
			return "", err
		}
	}
	name = strings.ToLower(name)
	var label string
	for label = range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabelLength {
			return "", fmt.Errorf("each part of a host name has 1 to %d characters", maxLabelLength)
		}
	}
	// Resolvers read "2130706433" and "0x7f.1" as addresses, which would slip past a deny entry.
	if strings.Trim(label, "0123456789") == "" || strings.HasPrefix(label, "0x") {
		return "", errors.New("write an IPv4 address as four decimal numbers with no leading zeros")
	}
	return name, nil
}

func checkNameRune(r rune) error {
	switch {
	case 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z', '0' <= r && r <= '9', r == '.', r == '-', r == '_':
		return nil
	case r == '*':
		return errors.New(`a wildcard stands alone or leads, as in "*.example.com"`)
	case r > 0x7f:
		return errors.New("write an international name in its ASCII form (xn--)")
	default:
		return fmt.Errorf("a host name cannot contain %q", r)
	}
}
