package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// ruleHostMismatch refuses the use of a tunnel for another host than it was opened to.
const ruleHostMismatch = "host-mismatch"

// errChanged is for a request that the policy allowed just after it had said that it would not.
var errChanged = errors.New("the policy has just changed its answer; try again")

// request starts the policy request for a connection to endpoint, with what is known of that host.
func (g *Gateway) request(action policy.Action, endpoint policy.Endpoint) policy.Request {
	req := policy.Request{Action: action, Endpoint: endpoint}
	if g.guards(endpoint) {
		req.Grant, req.Denial = g.guard.Admit(endpoint)
	} else if own := g.credentials.forEndpoint(endpoint); len(own) > 0 {
		req.Grant.Rule = "credentials: " + own[0].name
	} else if grant, ok := g.downloadGrant(endpoint); ok {
		req.Grant = grant
	}
	return req
}

func (g *Gateway) guards(endpoint policy.Endpoint) bool {
	return g.guard != nil && g.guard.Covers(endpoint)
}

// downloadGrant admits a host to which GitHub has sent the session for a file.
func (g *Gateway) downloadGrant(endpoint policy.Endpoint) (policy.Grant, bool) {
	if g.guard == nil {
		return policy.Grant{}, false
	}
	return g.guard.DownloadGrant(endpoint)
}

// allowedConn is a connection that the policy has allowed.
type allowedConn struct {
	req      policy.Request
	decision policy.Decision
	// route has only the addresses that may be dialled.
	route route
}

// admit decides a connection. It resolves a name only if the policy would allow that name.
func (g *Gateway) admit(ctx context.Context, endpoint policy.Endpoint, secure bool) (allowedConn, error) {
	return g.admitRequest(ctx, g.request(policy.NetConnect, endpoint), secure)
}

func (g *Gateway) admitRequest(ctx context.Context, req policy.Request, secure bool) (allowedConn, error) {
	endpoint := req.Endpoint
	conn := allowedConn{req: req, route: route{err: errChanged}}
	if g.policy.Admits(conn.req) {
		if g.guards(endpoint) {
			endpoint = g.guard.Upstream(endpoint)
		}
		conn.route = g.upstream.locate(ctx, endpoint, secure)
		conn.req.Addrs = conn.route.addrs
	}
	conn.decision = g.policy.Decide(conn.req)
	conn.route.addrs = conn.decision.Addrs
	return conn, cmp.Or(conn.decision.Err(), conn.route.err)
}

// admitProbe decides a connection that leads nowhere, so that a probe reaches no host even if a guard lets it by.
func (g *Gateway) admitProbe(endpoint policy.Endpoint) (allowedConn, error) {
	req := g.request(policy.NetConnect, endpoint)
	decision := g.policy.Decide(req)
	return allowedConn{req, decision, route{endpoint: endpoint, err: errors.New("a probe is never sent on")}}, decision.Err()
}

// deny records and returns the refusal of a request that is wrong whatever the lists say.
func (g *Gateway) deny(req policy.Request, rule, reason string) error {
	req.Denial = &policy.Denial{Rule: rule, Reason: reason}
	return g.policy.Decide(req).Err()
}

// parseTarget reads the host that a client asks for, and refuses one that has no canonical spelling.
func (g *Gateway) parseTarget(authority string, defaultPort uint16) (policy.Endpoint, error) {
	endpoint, err := policy.ParseEndpoint(authority, defaultPort)
	if err != nil {
		return endpoint, g.deny(policy.Request{Action: policy.NetConnect, Target: fmt.Sprintf("%+q", authority)}, policy.Malformed, err.Error())
	}
	return endpoint, nil
}
