package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

const ruleHeader = wire.RuleHeader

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
	p := allowedConn{req: req, route: route{err: errChanged}}
	if g.policy.Admits(p.req) {
		if g.guards(endpoint) {
			endpoint = g.guard.Upstream(endpoint)
		}
		p.route = g.upstream.locate(ctx, endpoint, secure)
		p.req.Addrs = p.route.addrs
	}
	p.decision = g.policy.Decide(p.req)
	p.route.addrs = p.decision.Addrs
	return p, cmp.Or(p.decision.Err(), p.route.err)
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

// explain returns the status and the message for an error: 403 for a refusal, 429 for one that will
// lapse, and 502 for anything else. It names a refusal's rule in header.
func (g *Gateway) explain(err error, header http.Header) (status int, message string) {
	status, message = http.StatusBadGateway, "paddock could not pass this on: "+err.Error()
	if refused, ok := errors.AsType[policy.RefusedError](err); ok {
		status, message = http.StatusForbidden, refused.Error()
		header.Set(ruleHeader, refused.Rule)
		if refused.RetryAfter > 0 {
			status = http.StatusTooManyRequests
			header.Set("Retry-After", strconv.Itoa(int(refused.RetryAfter.Seconds())))
		}
	}
	return status, g.secrets.Redact(message)
}

// fail answers a request with an error: as a model's host would if it is for one, and else in JSON if the client asks for that.
func (g *Gateway) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, message := g.explain(err, w.Header())
	if to := routeOf(r.Context()).endpoint; !g.guards(to) && g.models.covers(to) {
		api, _, _ := g.models.route(to, r)
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Should-Retry", strconv.FormatBool(status != http.StatusForbidden))
		w.WriteHeader(status)
		_, _ = w.Write(api.ErrorBody(status, w.Header().Get(ruleHeader), message))
		return
	}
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

// failRaw is fail for a bare connection. It repeats the message in the status line, which is all
// that most clients show of a CONNECT that failed.
func (g *Gateway) failRaw(w io.Writer, err error) {
	header := http.Header{"Content-Type": {"text/plain; charset=utf-8"}}
	status, message := g.explain(err, header)
	printable := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, message)
	var answer bytes.Buffer
	_ = (&http.Response{
		ProtoMajor: 1, ProtoMinor: 1, Close: true, Header: header,
		StatusCode: status, Status: http.StatusText(status) + ": " + printable,
		Body: io.NopCloser(strings.NewReader(message + "\n")), ContentLength: int64(len(message) + 1),
	}).Write(&answer)
	_, _ = answer.WriteTo(w)
}
