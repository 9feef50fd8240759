// Package policy decides what a sandbox may do outside itself, and keeps count of its decisions.
//
// The order is fixed: hard limits (deny lists, hidden paths, a guard's denial), then a Cedar
// forbid, then a list or a Cedar permit. Whatever is left is refused, and so is an upload to a
// package registry that no permit of the operator's spells out.
package policy

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/cedar-policy/cedar-go"
)

// The rules that refuse without an entry or an id to name.
const (
	DefaultDeny    = "default-deny"
	Ceiling        = "ceiling"
	PrivateAddress = "private-address"
	HiddenPath     = "hidden-path"
	ProtectedPath  = "protected-path"
	Malformed      = "malformed-target"
)

// Rules are all that decides a session's requests.
type Rules struct {
	// Allow and Deny are host patterns, as written.
	Allow, Deny []string
	// Private lists the hosts that may have a loopback, private or link-local address.
	// It admits nothing by itself.
	Private []string
	Files   Files
	Sources []Source
	// NoStock leaves all permitting to Sources: lists and grants only set context.input.listed.
	NoStock bool
}

// Policy decides the requests of one session. It is safe for concurrent use.
type Policy struct {
	allow, deny, private Hosts
	files                Files
	stock                bool
	ruleSets             []*ruleSet
	log                  *Log

	// usesHistory says that some rule depends on earlier decisions. Only then are they made under mu.
	usesHistory bool
	mu          sync.Mutex
	history     history
}

// New returns a policy that records its decisions in log.
func New(rules Rules, log *Log) (*Policy, error) {
	p := &Policy{
		files:   rules.Files,
		stock:   !rules.NoStock,
		log:     log,
		history: history{permitted: map[Action]int64{}, active: map[*tracked]struct{}{}},
	}
	var err error
	if p.allow, err = ParseAllow(rules.Allow); err != nil {
		return nil, fmt.Errorf("network.allow: %w", err)
	}
	if p.deny, err = ParseDeny(rules.Deny); err != nil {
		return nil, fmt.Errorf("network.deny: %w", err)
	}
	if p.private, err = ParseAllow(rules.Private); err != nil {
		return nil, fmt.Errorf("private_hosts: %w", err)
	}
	for _, source := range rules.Sources {
		set, err := newRuleSet(source)
		if err != nil {
			return nil, err
		}
		p.ruleSets = append(p.ruleSets, set)
		for _, r := range set.byID {
			p.usesHistory = p.usesHistory || r.readsMarks || len(r.counts) > 0
			p.history.watched = append(p.history.watched, r.counts...)
		}
	}
	slices.Sort(p.history.watched)
	p.history.watched = slices.Compact(p.history.watched)
	p.history.current = p.history.record("", 0)
	log.watch(rules.Allow)
	return p, nil
}

// Decide answers a request and records the answer. Deciding and counting are one step, so a limit
// is kept however many requests race for it.
func (p *Policy) Decide(req Request) Decision {
	if p.usesHistory {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	earlier := p.history.permitted[req.Action.cedarAction()]
	d, marks := p.evaluate(&req, earlier)
	d.earlier = earlier
	if probe := p.record(&req, &d); p.usesHistory && !probe {
		p.remember(d, marks)
	}
	return d
}

// Admits says whether Decide would allow the request, and records nothing. It lets a caller skip
// work, such as resolving a name, for a request that is going to be refused.
func (p *Policy) Admits(req Request) bool {
	if p.usesHistory {
		p.mu.Lock()
		defer p.mu.Unlock()
	}
	d, _ := p.evaluate(&req, p.history.permitted[req.Action.cedarAction()])
	return d.Allowed
}

// Inspects says whether the requests to an endpoint must be decided one by one, for which the
// gateway has to terminate TLS.
func (p *Policy) Inspects(endpoint Endpoint) bool {
	return p.IsRegistry(endpoint) || p.hasRequestRules(endpoint)
}

// hasRequestRules says whether Cedar has a say in the requests to an endpoint.
func (p *Policy) hasRequestRules(endpoint Endpoint) bool {
	concerned := func(r *rule) bool { return r.concerns(endpoint) }
	return !p.stock || slices.Contains(p.history.watched, HTTPRequest) ||
		slices.ContainsFunc(p.ruleSets, func(s *ruleSet) bool { return slices.ContainsFunc(s.byAction[HTTPRequest], concerned) })
}

// record completes a decision and logs it.
func (p *Policy) record(req *Request, d *Decision) (probe bool) {
	d.Action, d.Target = req.Action, req.target()
	if req.File.Path != "" && req.Target == "" {
		d.group = p.files.group(req, d.Allowed)
	}
	return p.log.record(*d, req.Command)
}

// evaluate answers a request before which its action had been permitted earlier times.
func (p *Policy) evaluate(req *Request, earlier int64) (Decision, []markMatch) {
	if d, refused := p.limit(req); refused {
		return d, nil
	}
	listing := p.listing(req)
	result := p.authorize(req, listing.Allowed, earlier)
	var d Decision
	switch {
	case result.refusal != nil:
		d = *result.refusal
	case listing.Allowed && p.stock:
		d = listing
	case result.permit != nil:
		d = Decision{Allowed: true, Rule: result.permit.id, used: listing.used}
	case req.HTTP.Connection != "" && !p.hasRequestRules(req.Endpoint):
		// With no rule about them, requests go where a tunnel would have carried them unseen.
		d = Decision{Allowed: true, Rule: req.HTTP.Connection}
	case result.aboveCeiling != nil:
		d = refuse(Ceiling, "the repository's rule %s would permit %s of %s, which is above the ceiling; only the operator can allow it",
			result.aboveCeiling.id, req.Action, shorten(req.target()))
	default:
		d = p.unlisted(req)
	}
	if d.Allowed {
		d = p.checkDownload(req, d, result.publish)
	}
	if d.Allowed {
		d = p.checkAddrs(req, d)
	}
	return d, result.marks
}

func (p *Policy) authorize(req *Request, listed bool, earlier int64) cedarResult {
	var (
		result  cedarResult
		context cedar.RecordMap
	)
	action := req.Action.cedarAction()
	for _, set := range p.ruleSets {
		if len(set.byAction[action]) == 0 {
			continue
		}
		if context == nil {
			context = cedar.RecordMap{"input": input(req, &p.files, listed), "permitted": p.history.counts(action, earlier)}
		}
		context["marks"] = set.marks
		set.authorize(req, cedarRequest(action, context), listed, &result)
	}
	if action == HTTPRequest && result.refusal == nil && context != nil && ambiguous(req.HTTP.Path) && p.hasRequestRules(req.Endpoint) {
		result.refusal = new(refuse(Malformed, `rules apply to this host, so write the path without ".", "..", empty segments, backslashes or semicolons`))
	}
	return result
}

// ambiguous says whether a server might take a URL's path for another than a rule does.
func ambiguous(path string) bool {
	return strings.ContainsAny(path, "\\;\x00") || strings.Contains(path, "//") ||
		strings.Contains(path+"/", "/./") || strings.Contains(path+"/", "/../")
}
