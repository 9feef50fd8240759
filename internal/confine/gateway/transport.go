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
	body := &trackedBody{cancel: cancel}
	resp, err := t.send(r.WithContext(ctx), body)
	if err == nil {
		if err = scrubResponse(resp, t.gateway.secrets); err == nil {
			body.ReadCloser, resp.Body = resp.Body, body
			return resp, nil
		}
		resp.Body.Close()
	}
	body.end()
	if r.Body != nil {
		r.Body.Close()
	}
	return nil, errors.New(t.gateway.secrets.Redact(err.Error()))
}

// trackedBody is a response's body, which the policy cuts off if a rule comes to forbid its request.
type trackedBody struct {
	io.ReadCloser
	cancel   context.CancelFunc
	releases []func()
}

func (b *trackedBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}

func (b *trackedBody) end() {
	b.cancel()
	for _, release := range b.releases {
		release()
	}
}

func (t transport) send(r *http.Request, body *trackedBody) (*http.Response, error) {
	g, secure := t.gateway, r.URL.Scheme == "https"
	endpoint, err := g.parseTarget(r.URL.Host, defaultPort(secure))
	if err != nil {
		return nil, err
	}
	connect := policy.Request{Action: policy.NetConnect, Endpoint: endpoint, Grant: t.grant}
	if g.guards(endpoint) {
		return nil, g.deny(connect, t.grant.Rule, "GitHub is reached only through its guard")
	}
	via, err := g.admitRequest(r.Context(), connect, secure)
	if err != nil {
		return nil, err
	}
	out := outbound(r, via.route, secure)
	askForPlain(out.Header)
	release, err := g.decide(out, g.injectCredentials(out, via), body.cancel)
	if err != nil {
		return nil, err
	}
	body.releases = []func(){g.policy.Track(via.req, via.decision, body.cancel), release}
	return g.upstream.RoundTrip(out)
}
