package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// Transport carries the service's own requests on a session's behalf. They are decided, given
// credentials and scrubbed as the sandbox's are, but grant admits them, and admits nothing for the
// sandbox. It does not reach GitHub.
func (g *Gateway) Transport(grant policy.Grant) http.RoundTripper { return transport{g, grant} }

type transport struct {
	gateway *Gateway
	grant   policy.Grant
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	flight := &flight{cancel: cancel}
	resp, err := t.send(r.WithContext(ctx), flight)
	if err == nil {
		if err = scrubResponse(resp, t.gateway.secrets); err == nil {
			flight.ReadCloser, resp.Body = resp.Body, flight
			return resp, nil
		}
		resp.Body.Close()
	}
	flight.end()
	if r.Body != nil {
		r.Body.Close()
	}
	return nil, errors.New(t.gateway.secrets.Redact(err.Error()))
}

// flight is a response's body, which the policy cuts off if a rule comes to forbid its request.
type flight struct {
	io.ReadCloser
	cancel   context.CancelFunc
	releases []func()
}

func (f *flight) Close() error {
	defer f.end()
	return f.ReadCloser.Close()
}

func (f *flight) end() {
	f.cancel()
	for _, release := range f.releases {
		release()
	}
}

func (t transport) send(r *http.Request, flight *flight) (*http.Response, error) {
	g, secure := t.gateway, r.URL.Scheme == "https"
	endpoint, err := g.parseTarget(r.URL.Host, defaultPort(secure))
	if err != nil {
		return nil, err
	}
	connect := policy.Request{Action: policy.NetConnect, Endpoint: endpoint, Grant: t.grant}
	if g.guards(endpoint) {
		return nil, g.object(connect, t.grant.Rule, "GitHub is reached only through its guard")
	}
	via, err := g.admitRequest(r.Context(), connect, secure)
	if err != nil {
		return nil, err
	}
	out := outbound(r, via.route, secure)
	out.Header.Set("Accept-Encoding", "identity")
	req := g.authenticate(out, via)
	d := g.policy.Decide(req)
	if !d.Allowed {
		return nil, d.Err()
	}
	flight.releases = []func(){g.policy.Track(via.req, via.decision, flight.cancel), g.policy.Track(req, d, flight.cancel)}
	return g.upstream.RoundTrip(out)
}
