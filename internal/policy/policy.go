// Package policy decides what may cross out of a sandbox, and keeps count of its decisions.
package policy

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// Action is a kind of crossing out of a sandbox.
type Action string

// The actions.
const (
	NetConnect  Action = "net:connect"
	HTTPRequest Action = "http:request"
	GitPush     Action = "git:push"
	GitHubWrite Action = "github:write"
)

// The rules that refuse without an entry to name.
const (
	DefaultDeny    = "default-deny"
	PrivateAddress = "private-address"
)

// Request is one attempt to cross.
type Request struct {
	Action   Action
	Endpoint Endpoint
	// Target is what the log shows. The default is the endpoint.
	Target string
	// Addrs are what the endpoint's name resolved to, if it was resolved for this request.
	Addrs []netip.Addr
	// Grant, if set, stands in for an allow entry.
	Grant Grant
	// Objection, if set, is what a guard holds against the request. Nothing overrides it.
	Objection *Objection
}

// Grant admits a request that no list names, such as one to GitHub or to a credential's host.
type Grant struct {
	Rule string
	// Private lets the endpoint have a private address.
	Private bool
}

// Objection is a guard's ground for refusing.
type Objection struct {
	Rule string
	// Reason gives the cause and the remedy.
	Reason string
}

// Decision is the answer to a [Request].
type Decision struct {
	Action  Action `json:"action"`
	Target  string `json:"target"`
	Allowed bool   `json:"allowed"`
	Rule    string `json:"rule"`
	// Reason gives the cause of a refusal and the setting to change.
	Reason string `json:"reason,omitempty"`
	// Addrs are those of the request's addresses that may be dialled.
	Addrs []netip.Addr `json:"-"`

	used      string // the allow entry that admitted the request
	grantable string // the allow entry that would have
}

// Rules are a session's lists of host patterns, as written.
type Rules struct {
	Allow []string
	Deny  []string
	// Private lists the hosts that may have a loopback, private or link-local address.
	// It admits nothing by itself.
	Private []string
}

// Policy decides the requests of one session. It is safe for concurrent use.
type Policy struct {
	allow, deny, private Hosts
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
	return &Policy{allow: allow, deny: deny, private: private, log: log}, nil
}

// Decide answers a request and records the answer. Hard limits come first (the deny list, a
// guard's objection), then grants and the allow list; whatever is left is refused.
func (p *Policy) Decide(req Request) Decision {
	d := p.evaluate(req)
	d.Action = req.Action
	d.Target = cmp.Or(req.Target, req.Endpoint.String())
	p.log.record(d)
	return d
}

// Admits says whether Decide would allow the request, and records nothing. It lets a caller skip
// work, such as resolving a name, for a request that is going to be refused.
func (p *Policy) Admits(req Request) bool {
	return p.evaluate(req).Allowed
}

func (p *Policy) evaluate(req Request) Decision {
	if entry, ok := p.deny.Match(req.Endpoint); ok {
		return Decision{
			Rule:   "network.deny: " + entry,
			Reason: fmt.Sprintf("%s is denied; remove %q from the role's sandbox.network.deny to reach it", req.Endpoint, entry),
		}
	}
	if req.Objection != nil {
		return Decision{Rule: req.Objection.Rule, Reason: req.Objection.Reason}
	}
	if req.Grant.Rule != "" {
		return p.checkAddrs(req, Decision{Allowed: true, Rule: req.Grant.Rule})
	}
	if entry, ok := p.allow.Match(req.Endpoint); ok {
		return p.checkAddrs(req, Decision{Allowed: true, Rule: "network.allow: " + entry, used: entry})
	}
	entry := req.Endpoint.entry()
	return Decision{
		Rule:      DefaultDeny,
		Reason:    fmt.Sprintf("%s is not allowed; add %q to the role's sandbox.network.allow to reach it", req.Endpoint, entry),
		grantable: entry,
	}
}

// checkAddrs gives an allowing decision the addresses that may be dialled, and turns it into a
// refusal if that leaves none.
func (p *Policy) checkAddrs(req Request, d Decision) Decision {
	if len(req.Addrs) == 0 {
		return d
	}
	if _, listed := p.private.Match(req.Endpoint); listed || req.Grant.Private {
		d.Addrs = req.Addrs
		return d
	}
	if d.Addrs = slices.DeleteFunc(slices.Clone(req.Addrs), isPrivate); len(d.Addrs) > 0 {
		return d
	}
	return Decision{
		Rule: PrivateAddress,
		Reason: fmt.Sprintf("%s has a loopback, private or link-local address; the operator can add %q to private_hosts",
			req.Endpoint, req.Endpoint.entry()),
		used: d.used,
	}
}
