package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Hosts is a parsed list of host patterns and presets. The zero value matches nothing.
type Hosts struct {
	members []member
}

// member is a pattern and the entry, as written, from which it came.
type member struct {
	pattern
	entry string
}

// ParseAllow reads a list that grants. An IPv6 address without brackets counts only as an address
// and a port, and for nothing if it cannot be read so.
func ParseAllow(entries []string) (Hosts, error) {
	return parseList(entries, func(r readings) []pattern { return r.certain })
}

// ParseDeny reads a list that refuses. An IPv6 address without brackets counts in every reading.
func ParseDeny(entries []string) (Hosts, error) {
	return parseList(entries, readings.all)
}

// CheckEntry returns an error for an entry that no list accepts, and a warning for one that lists
// accept but that may not mean what its author thinks.
func CheckEntry(entry string) (warning string, err error) {
	r, err := parseEntry(entry)
	if err != nil {
		return "", err
	}
	if !isBareIPv6(entry) {
		return "", nil
	}
	var spellings []string
	for _, p := range r.all() {
		spellings = append(spellings, fmt.Sprintf("%q", p))
	}
	allowed := "nothing"
	if len(r.certain) > 0 {
		allowed = "only " + spellings[0]
	}
	return fmt.Sprintf("%q is ambiguous without brackets: it allows %s and denies %s; write %s",
		entry, allowed, strings.Join(spellings, " and "), strings.Join(spellings, " or ")), nil
}

// Match returns the entry, as written, that matches e. Of overlapping entries the narrowest wins.
func (h Hosts) Match(e Endpoint) (entry string, ok bool) {
	var best member
	for _, m := range h.members {
		if m.matches(e) && (!ok || best.covers(m.pattern) && best.pattern != m.pattern) {
			best, ok = m, true
		}
	}
	return best.entry, ok
}

// Covers says whether h matches every endpoint that other matches.
func (h Hosts) Covers(other Hosts) bool {
	return !slices.ContainsFunc(other.members, func(m member) bool {
		return !slices.ContainsFunc(h.members, func(own member) bool { return own.covers(m.pattern) })
	})
}

// Patterns returns the list in canonical spelling, with presets expanded and no repeats.
func (h Hosts) Patterns() []string {
	var patterns []string
	for _, m := range h.members {
		if s := m.String(); !slices.Contains(patterns, s) {
			patterns = append(patterns, s)
		}
	}
	return patterns
}

func parseList(entries []string, choose func(readings) []pattern) (Hosts, error) {
	var h Hosts
	for _, entry := range entries {
		r, err := parseEntry(entry)
		if err != nil {
			return Hosts{}, err
		}
		for _, p := range choose(r) {
			h.members = append(h.members, member{pattern: p, entry: entry})
		}
	}
	return h, nil
}

// readings are what an entry can mean. Every list takes the certain ones, and a deny list the
// possible ones as well.
type readings struct {
	certain, possible []pattern
}

func (r readings) all() []pattern {
	return slices.Concat(r.certain, r.possible)
}

func parseEntry(entry string) (readings, error) {
	var (
		r   readings
		err error
	)
	switch {
	case len(entry) > maxSpelling:
		return r, fmt.Errorf("a host name has at most %d characters", maxNameLength)
	case strings.HasPrefix(entry, "@"):
		r.certain, err = preset(entry)
	case isBareIPv6(entry):
		r, err = parseBareIPv6(entry)
	default:
		var p pattern
		p, err = parsePattern(entry)
		r.certain = []pattern{p}
	}
	if err != nil {
		return readings{}, fmt.Errorf("%q: %w", entry, err)
	}
	return r, nil
}

func isBareIPv6(entry string) bool {
	return strings.Count(entry, ":") >= 2 && !strings.ContainsAny(entry, "[/")
}

// parseBareIPv6 reads an entry such as "::1:443", which is an address, and also an address and a port.
func parseBareIPv6(entry string) (readings, error) {
	var r readings
	i := strings.LastIndexByte(entry, ':')
	if p, err := parsePattern("[" + entry[:i] + "]" + entry[i:]); err == nil {
		r.certain = []pattern{p}
	}
	if p, err := parsePattern("[" + entry + "]"); err == nil {
		r.possible = []pattern{p}
	}
	if len(r.all()) == 0 {
		return r, errors.New(`write "host:port", or an IPv6 address in brackets, as in "[2001:db8::1]:443"`)
	}
	return r, nil
}
