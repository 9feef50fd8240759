package gateway

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const copyBufferBytes = 32 << 10

// serveProxied handles a request that names its server in an absolute URL.
func (g *Gateway) serveProxied(w http.ResponseWriter, r *http.Request) {
	secure := r.URL.Scheme == "https"
	if r.URL.Scheme != scheme(secure) {
		req := policy.Request{Action: policy.NetConnect, Target: r.URL.Scheme + ":"}
		g.fail(w, r, g.object(req, policy.Malformed, "only http and https URLs are proxied; use CONNECT or SOCKS5 for other protocols"))
		return
	}
	endpoint, err := g.parseTarget(r.URL.Host, defaultPort(secure))
	if err != nil {
		g.fail(w, r, err)
		return
	}
	via, err := g.admit(r.Context(), endpoint, secure)
	if err != nil {
		g.fail(w, r, err)
		return
	}
	defer g.policy.Track(via.req, via.decision, originOf(r.Context()).client.cut)()
	g.cross(w, outbound(r, via.route, secure), via)
}

// serveIntercepted handles a request inside a tunnel, which keeps the addresses it was opened with.
func (g *Gateway) serveIntercepted(w http.ResponseWriter, r *http.Request, t tunnel) {
	asked := t.req.Endpoint
	if named, err := policy.ParseEndpoint(r.Host, asked.Port); err != nil || named != asked || r.Method == http.MethodConnect {
		reason := fmt.Sprintf("a tunnel to %s carries requests for that host only; open another for %.255q", asked, r.Host)
		g.fail(w, r, g.object(t.carrying(r), ruleHostMismatch, reason))
		return
	}
	g.cross(w, outbound(r, t.route, r.TLS != nil), t.passage)
}

// carrying returns the policy request for an HTTP request that travels by the passage.
func (p passage) carrying(r *http.Request) policy.Request {
	req := p.req
	req.Action = policy.HTTPRequest
	req.HTTP = policy.HTTP{Method: r.Method, Path: cmp.Or(r.URL.Path, "/"), Query: r.URL.RawQuery, Connection: p.decision.Rule}
	req.Target = fmt.Sprintf("%.20s %s", r.Method, req.Endpoint)
	return req
}

// authenticate is carrying for a request whose placeholders it swaps, if that goes over TLS.
func (g *Gateway) authenticate(out *http.Request, via passage) policy.Request {
	req := via.carrying(out)
	if out.URL.Scheme != "https" {
		return req
	}
	if names := g.credentials.forEndpoint(req.Endpoint).inject(out.Header); len(names) > 0 {
		req.Target += " with " + strings.Join(names, ", ")
	}
	return req
}

// cross decides a request and, if it is allowed, forwards it.
func (g *Gateway) cross(w http.ResponseWriter, out *http.Request, via passage) {
	if g.guards(via.req.Endpoint) {
		g.crossToGitHub(w, out, via.carrying(out))
		return
	}
	req := g.authenticate(out, via)
	d := g.policy.Decide(req)
	if !d.Allowed {
		g.fail(w, out, d.Err())
		return
	}
	defer g.policy.Track(req, d, originOf(out.Context()).client.cut)()
	proxy := g.reverseProxy()
	// A server can repeat a value that an earlier request gave it, so all its answers are scrubbed.
	if len(g.credentials.forEndpoint(req.Endpoint)) > 0 {
		w = g.scrub(proxy, w)
	}
	forward(proxy, w, out)
}

// crossToGitHub is cross for the hosts that the guard covers.
func (g *Gateway) crossToGitHub(w http.ResponseWriter, out *http.Request, req policy.Request) {
	// Examining a request can use up an allowance, or check a whole push.
	if !g.policy.Admits(req) {
		g.fail(w, out, cmp.Or(g.policy.Decide(req).Err(), errChanged))
		return
	}
	verdict := g.guard.Examine(w, out, req, originOf(out.Context()).client.anonymous)
	defer verdict.Close()
	d := g.policy.Decide(verdict.Request)
	err := d.Err()
	if err == nil {
		err = verdict.Authorize(out)
	}
	if err != nil {
		if !verdict.RejectPush(w, g.secrets.Redact(err.Error())) {
			g.fail(w, out, err)
		}
		return
	}
	defer g.policy.Track(verdict.Request, d, originOf(out.Context()).client.cut)()
	proxy := g.reverseProxy()
	proxy.ModifyResponse = func(resp *http.Response) error {
		resp.Header.Del("Set-Cookie") // so that any cookie the guard sees is someone else's
		verdict.ObserveResponse(resp)
		if refusal, ok := verdict.Ungranted(resp); ok {
			return g.policy.Decide(refusal).Err()
		}
		return nil
	}
	if out.Header.Get("Authorization") != "" {
		w = g.scrub(proxy, w)
	}
	forward(proxy, w, out)
}

// outbound returns a copy of r that is bound to a route, and addressed to its endpoint in the canonical spelling.
func outbound(r *http.Request, to route, secure bool) *http.Request {
	out := r.Clone(withRoute(r.Context(), to))
	out.URL.Scheme, out.URL.Host = scheme(secure), to.endpoint.String()
	out.URL.User, out.URL.Opaque = nil, ""
	out.Host = strings.TrimSuffix(out.URL.Host, fmt.Sprintf(":%d", defaultPort(secure)))
	// Any other protocol, h2c above all, would carry requests that are never decided.
	if !strings.EqualFold(out.Header.Get("Upgrade"), "websocket") {
		out.Header.Del("Upgrade")
	}
	return out
}

func (g *Gateway) reverseProxy() *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite:       func(p *httputil.ProxyRequest) { p.Out.URL.RawQuery = p.In.URL.RawQuery },
		Transport:     g.upstream,
		FlushInterval: -1,
		BufferPool:    &g.buffers,
		ErrorHandler:  g.fail,
		ErrorLog:      g.server.ErrorLog,
	}
}

func forward(proxy *httputil.ReverseProxy, w http.ResponseWriter, out *http.Request) {
	// A server may answer while the request's body is still on its way.
	_ = http.NewResponseController(w).EnableFullDuplex()
	defer out.Body.Close()
	proxy.ServeHTTP(w, out)
}

// bufferPool is an [httputil.BufferPool].
type bufferPool struct{ pool sync.Pool }

func (b *bufferPool) Get() []byte {
	if buffer, ok := b.pool.Get().(*[copyBufferBytes]byte); ok {
		return buffer[:]
	}
	return make([]byte, copyBufferBytes)
}

func (b *bufferPool) Put(buffer []byte) {
	b.pool.Put((*[copyBufferBytes]byte)(buffer))
}
