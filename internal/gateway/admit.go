package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/paddock-app/paddock/internal/policy"
)

// ruleHeader names the rule in every refusal, which tells it from a server's own 403.
const ruleHeader = "Paddock-Rule"

// ruleHostMismatch refuses the use of a tunnel for another host than it was opened to.
const ruleHostMismatch = "host-mismatch"

// request starts the policy request for a crossing to endpoint, with what is known of that host.
func (g *Gateway) request(action policy.Action, endpoint policy.Endpoint) policy.Request {
	req := policy.Request{Action: action, Endpoint: endpoint}
	if g.guards(endpoint) {
		req.Grant, req.Objection = g.guard.Admit(endpoint)
	} else if own := g.credentials.forEndpoint(endpoint); len(own) > 0 {
		req.Grant.Rule = "credentials: " + own[0].name
	}
	return req
}

func (g *Gateway) guards(endpoint policy.Endpoint) bool {
	return g.guard != nil && g.guard.Covers(endpoint)
}

// locate finds the way for a request that the policy would admit, and adds the addresses to it for
// the decision. For any other request it resolves nothing, and returns a route that leads nowhere.
func (g *Gateway) locate(ctx context.Context, req *policy.Request, secure bool) route {
	if !g.policy.Admits(*req) {
		return route{endpoint: req.Endpoint, err: errors.New("the host is not allowed")}
	}
	endpoint := req.Endpoint
	if g.guards(endpoint) {
		endpoint = g.guard.Upstream(endpoint)
	}
	found := g.upstream.locate(ctx, endpoint, secure)
	req.Addrs = found.addrs
	return found
}

// decide records the decision on req. It returns the route, narrowed to the addresses that may be
// dialled, or else the refusal or the reason why there is no route.
func (g *Gateway) decide(req policy.Request, to route) (route, error) {
	d := g.policy.Decide(req)
	if !d.Allowed {
		return route{}, d.Err()
	}
	to.addrs = d.Addrs
	return to, to.err
}

// object records and returns the refusal of a request that is wrong whatever the lists say.
func (g *Gateway) object(req policy.Request, rule, reason string) error {
	req.Objection = &policy.Objection{Rule: rule, Reason: reason}
	return g.policy.Decide(req).Err()
}

// parseTarget reads the host that a client asks for, and refuses one that has no canonical spelling.
func (g *Gateway) parseTarget(action policy.Action, authority string, defaultPort uint16) (policy.Endpoint, error) {
	endpoint, err := policy.ParseEndpoint(authority, defaultPort)
	if err != nil {
		return endpoint, g.object(policy.Request{Action: action, Target: fmt.Sprintf("%+q", authority)}, policy.Malformed, err.Error())
	}
	return endpoint, nil
}

// fail answers 403 for a refusal and 502 for anything else, in JSON if the client asks for that.
func (g *Gateway) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := http.StatusBadGateway, "paddock could not pass this on: "+err.Error()
	if refused, ok := errors.AsType[policy.RefusedError](err); ok {
		status, message = http.StatusForbidden, refused.Error()
		w.Header().Set(ruleHeader, refused.Rule)
	}
	message = g.secrets.Redact(message)
	if !strings.Contains(r.Header.Get("Accept"), "json") {
		http.Error(w, message, status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Message string `json:"message"`
	}{message})
}
