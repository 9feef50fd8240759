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
		g.fail(w, r, g.deny(req, policy.Malformed, "only http and https URLs are proxied; use CONNECT or SOCKS5 for other protocols"))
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
	defer g.policy.Track(via.req, via.decision, originOf(r.Context()).client.abort)()
	g.forward(w, outbound(r, via.route, secure), via)
}

// serveIntercepted handles a request inside a tunnel, which keeps the addresses it was opened with.
func (g *Gateway) serveIntercepted(w http.ResponseWriter, r *http.Request, t tunnel) {
	asked := t.req.Endpoint
	if named, err := policy.ParseEndpoint(r.Host, asked.Port); err != nil || named != asked || r.Method == http.MethodConnect {
		reason := fmt.Sprintf("a tunnel to %s carries requests for that host only; open another for %.255q", asked, r.Host)
		g.fail(w, r, g.deny(t.httpRequest(r), ruleHostMismatch, reason))
		return
	}
	g.forward(w, outbound(r, t.route, r.TLS != nil), t.allowedConn)
}

// httpRequest returns the policy request for an HTTP request that travels on the connection.
func (conn allowedConn) httpRequest(r *http.Request) policy.Request {
	req := conn.req
	req.Action = policy.HTTPRequest
	req.HTTP = policy.HTTP{Method: r.Method, Path: cmp.Or(r.URL.Path, "/"), Query: r.URL.RawQuery, Sends: sends(r), Connection: conn.decision.Rule}
	req.Target = fmt.Sprintf("%.20s %s", r.Method, req.Endpoint)
	return req
}

// sends says whether a request could do more than its method says.
func sends(r *http.Request) bool {
	for key := range r.Header {
		if strings.Contains(strings.ToLower(key), "method") {
			return true
		}
	}
	return r.ContentLength != 0 || r.Header.Get("Upgrade") != "" || r.URL.Query().Has("_method")
}

// forward decides a sandbox's request and, if it is allowed, sends it on and relays the response.
func (g *Gateway) forward(w http.ResponseWriter, out *http.Request, via allowedConn) {
	v, err := g.examine(w, out, via)
	if err != nil {
		g.fail(w, out, err)
		return
	}
	defer v.Close()
	release, err := g.decide(out, v, originOf(out.Context()).client.abort)
	if err != nil {
		if !v.WriteRefusal(w, g.secrets.Redact(err.Error())) {
			g.fail(w, out, err)
		}
		return
	}
	defer release()
	scrubs := v.ScrubsResponse(out)
	if scrubs {
		w = finalOnly{w}
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			if scrubs {
				askForPlain(p.Out.Header)
			}
		},
		ModifyResponse: func(resp *http.Response) error {
			if g.refusesForeign(via.req.Endpoint) {
				resp.Header.Del("Set-Cookie") // so that any cookie in a request is someone else's
			}
			if denied, ok := v.CheckResponse(resp); ok {
				return g.policy.Decide(denied).Err()
			}
			if scrubs {
				return scrubResponse(resp, g.injected)
			}
			return nil
		},
		Transport: g.upstream, FlushInterval: -1, BufferPool: &g.buffers, ErrorHandler: g.fail, ErrorLog: g.server.ErrorLog,
	}
	// A server may answer while the request's body is still on its way.
	_ = http.NewResponseController(w).EnableFullDuplex()
	defer out.Body.Close()
	proxy.ServeHTTP(w, out)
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
