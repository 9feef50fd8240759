package gateway

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/policy"
)

// verdict is the result of examining one HTTP request. A guard for a kind of host implements it, and
// [Gateway.examine] chooses that guard.
type verdict interface {
	// Request returns what the policy must decide.
	Request() policy.Request
	// Authorize completes a request that has been allowed. An error refuses it.
	Authorize(out *http.Request) error
	// WriteRefusal answers in the client's own protocol, or writes nothing and returns false.
	WriteRefusal(w http.ResponseWriter, reason string) bool
	// CheckResponse sees the response first. It may return a denied request, whose refusal replaces it.
	CheckResponse(resp *http.Response) (denied policy.Request, ok bool)
	// ScrubsResponse says whether the response to the authorized request could contain a credential.
	ScrubsResponse(out *http.Request) bool
	// Close is called once the response has been relayed or the request refused.
	Close()
}

// examine passes a sandbox's request to the guard for its host. It may rewrite out.
func (g *Gateway) examine(w http.ResponseWriter, out *http.Request, via allowedConn) (verdict, error) {
	if err := g.checkCredentials(out, via); err != nil {
		return nil, err
	}
	if !g.guards(via.req.Endpoint) && !g.models.covers(via.req.Endpoint) {
		if grant, ok := g.downloadGrant(via.req.Endpoint); ok && via.req.Grant == grant && !g.guard.IsDownload(via.req.Endpoint, out) {
			// The request must stand by the role's own lists, as if GitHub had never named the host.
			via.req.Grant = policy.Grant{}
			if !g.policy.Admits(via.req) {
				return nil, cmp.Or(g.policy.Decide(via.req).Err(), errChanged)
			}
		}
		return g.injectCredentials(out, via), nil
	}
	// Examining a request can use up an allowance, or check a whole push, so one that is sure to be refused skips it.
	req := via.httpRequest(out)
	if !g.policy.Admits(req) {
		return nil, cmp.Or(g.policy.Decide(req).Err(), errChanged)
	}
	if !g.guards(req.Endpoint) {
		return g.models.examine(out, g.injectCredentials(out, via))
	}
	return g.guard.Examine(w, out, req, originOf(out.Context()).client.anonymous), nil
}

// refusesForeign says whether a host takes no credential but the session's. GitHub's guard has a check of its own.
func (g *Gateway) refusesForeign(endpoint policy.Endpoint) bool {
	return !g.guards(endpoint) && (len(g.credentials.forEndpoint(endpoint)) > 0 || g.policy.IsRegistry(endpoint) || modelapi.OfHost(endpoint.Host) != "")
}

// checkCredentials refuses a request by which a registry or a credential's host could act for somebody else.
func (g *Gateway) checkCredentials(out *http.Request, via allowedConn) error {
	if !g.refusesForeign(via.req.Endpoint) {
		return nil
	}
	where, found := g.credentials.placeholders().Find(out)
	if !found {
		return nil
	}
	return g.deny(via.httpRequest(out), ruleForeign, where+" holds a credential that is not this session's; "+
		"send one from the role's credentials, or none. The operator can add a credential for "+via.req.Endpoint.Host)
}

// decide is the one step by which an HTTP request is allowed. Until release is called, the policy
// calls cancel if a rule comes to forbid the request.
func (g *Gateway) decide(out *http.Request, v verdict, cancel func()) (release func(), err error) {
	req := v.Request()
	d := g.policy.Decide(req)
	if !d.Allowed {
		return nil, d.Err()
	}
	if err := v.Authorize(out); err != nil {
		return nil, err
	}
	return g.policy.Track(req, d, cancel), nil
}

// unguarded is the verdict on a request to a host that has no guard.
type unguarded struct {
	req           policy.Request
	hasCredential bool
}

// injectCredentials swaps the placeholders in a request that goes over TLS.
func (g *Gateway) injectCredentials(out *http.Request, via allowedConn) unguarded {
	req := via.httpRequest(out)
	own := g.credentials.forEndpoint(req.Endpoint)
	if out.URL.Scheme == "https" {
		own.rotate(req.Endpoint, g.addSecret)
		if names := own.inject(out.Header); len(names) > 0 {
			req.Target += " with " + strings.Join(names, ", ")
		}
	}
	return unguarded{req: req, hasCredential: len(own) > 0}
}

func (u unguarded) Request() policy.Request                           { return u.req }
func (unguarded) Authorize(*http.Request) error                       { return nil }
func (unguarded) WriteRefusal(http.ResponseWriter, string) bool       { return false }
func (unguarded) CheckResponse(*http.Response) (policy.Request, bool) { return policy.Request{}, false }
func (unguarded) Close()                                              {}

// ScrubsResponse does not depend on the request: a server can repeat a value that an earlier one gave it.
func (u unguarded) ScrubsResponse(*http.Request) bool { return u.hasCredential }
