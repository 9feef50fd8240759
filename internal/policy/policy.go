// Package policy decides what may cross out of a sandbox, and keeps count of its decisions.
package policy

import (
	"fmt"
)

// The rules that refuse without an entry or an id to name.
const (
	DefaultDeny    = "default-deny"
	PrivateAddress = "private-address"
	HiddenPath     = "hidden-path"
	ProtectedPath  = "protected-path"
	Malformed      = "malformed-target"
)

// Rules are all that a session's requests are held to.
type Rules struct {
	// Allow and Deny are host patterns, as written.
	Allow, Deny []string
	// Private lists the hosts that may have a loopback, private or link-local address.
	// It admits nothing by itself.
	Private []string
	Files   Files
}

// Policy decides the requests of one session. It is safe for concurrent use.
type Policy struct {
	allow, deny, private Hosts
	files                Files
	log                  *Log
}

// New returns a policy that records its decisions in log.
func New(rules Rules, log *Log) (*Policy, error) {
	allow, err := ParseAllow(rules.Allow)
	if err != nil {
		return nil, fmt.Errorf("network.allow: %w", err)
	}
	deny, err := ParseDeny(rules.Deny)
	if err != nil {
		return nil, fmt.Errorf("network.deny: %w", err)
	}
	private, err := ParseAllow(rules.Private)
	if err != nil {
		return nil, fmt.Errorf("private_hosts: %w", err)
	}
	log.watch(rules.Allow)
	return &Policy{allow: allow, deny: deny, private: private, files: rules.Files, log: log}, nil
}

// Decide answers a request and records the answer.
func (p *Policy) Decide(req Request) Decision {
	d := p.evaluate(&req)
	d.Action, d.Target = req.Action, req.target()
	if req.File.Path != "" && req.Target == "" {
		d.group = p.files.group(&req, d.Allowed)
	}
	p.log.record(d)
	return d
}

// Admits says whether Decide would allow the request, and records nothing. It lets a caller skip
// work, such as resolving a name, for a request that is going to be refused.
func (p *Policy) Admits(req Request) bool {
	return p.evaluate(&req).Allowed
}

func (p *Policy) evaluate(req *Request) Decision {
	if d, refused := p.limit(req); refused {
		return d
	}
	if d := p.listing(req); d.Allowed {
		return p.checkAddrs(req, d)
	}
	return p.unlisted(req)
}
