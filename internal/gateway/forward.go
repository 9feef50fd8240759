package gateway

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/policy"
)

const copyBufferBytes = 32 << 10

// crossing is an HTTP request on its way out.
type crossing struct {
	req    policy.Request
	route  route
	secure bool
}

// serveProxied handles a request that names its server in an absolute URL.
func (g *Gateway) serveProxied(w http.ResponseWriter, r *http.Request) {
	secure := r.URL.Scheme == "https"
	if r.URL.Scheme != scheme(secure) {
		req := policy.Request{Action: policy.HTTPRequest, Target: r.URL.Scheme + ":"}
		g.fail(w, r, g.object(req, policy.Malformed, "only http and https URLs are proxied; use CONNECT or SOCKS5 for other protocols"))
		return
	}
	endpoint, err := g.parseTarget(policy.HTTPRequest, r.URL.Host, defaultPort(secure))
	if err != nil {
		g.fail(w, r, err)
		return
	}
	x := g.newCrossing(r, endpoint, secure)
	x.route = g.locate(r.Context(), &x.req, secure)
	g.cross(w, r, x)
}

// serveIntercepted handles a request inside a tunnel, which keeps the addresses it was opened with.
func (g *Gateway) serveIntercepted(w http.ResponseWriter, r *http.Request, t tunnel) {
	x := g.newCrossing(r, t.asked, r.TLS != nil)
	if named, err := policy.ParseEndpoint(r.Host, t.asked.Port); err != nil || named != t.asked || r.Method == http.MethodConnect {
		reason := fmt.Sprintf("a tunnel to %s carries requests for that host only; open another for %.255q", t.asked, r.Host)
		g.fail(w, r, g.object(x.req, ruleHostMismatch, reason))
		return
	}
	x.route, x.req.Addrs = t.route, t.route.addrs
	g.cross(w, r, x)
}

func (g *Gateway) newCrossing(r *http.Request, endpoint policy.Endpoint, secure bool) crossing {
	req := g.request(policy.HTTPRequest, endpoint)
	req.Target = fmt.Sprintf("%.20s %s", r.Method, endpoint)
	return crossing{req: req, secure: secure}
}

// cross decides a request and, if it is allowed, forwards it.
func (g *Gateway) cross(w http.ResponseWriter, r *http.Request, x crossing) {
	out := x.outbound(r)
	if g.guards(x.req.Endpoint) && g.policy.Admits(x.req) {
		g.crossToGitHub(w, out, x)
		return
	}
	own := g.credentials.forEndpoint(x.req.Endpoint)
	if x.secure && g.policy.Admits(x.req) {
		if names := own.inject(out.Header); len(names) > 0 {
			x.req.Target += " with " + strings.Join(names, ", ")
		}
	}
	to, err := g.decide(x.req, x.route)
	if err != nil {
		g.fail(w, r, err)
		return
	}
	proxy := g.reverseProxy()
	// A server can repeat a value that an earlier request gave it, so all its answers are scrubbed.
	if len(own) > 0 {
		w = g.scrub(proxy, w)
	}
	forward(proxy, w, out, to)
}

// crossToGitHub is cross for the hosts that the guard covers.
func (g *Gateway) crossToGitHub(w http.ResponseWriter, out *http.Request, x crossing) {
	out = out.WithContext(withRoute(out.Context(), x.route))
	verdict := g.guard.Examine(w, out, x.req)
	defer verdict.Close()
	to, err := g.decide(verdict.Request, x.route)
	if err == nil {
		err = verdict.Authorize(out)
	}
	if err != nil {
		if !verdict.RejectPush(w, g.secrets.Redact(err.Error())) {
			g.fail(w, out, err)
		}
		return
	}
	proxy := g.reverseProxy()
	proxy.ModifyResponse = func(resp *http.Response) error {
		resp.Header.Del("Set-Cookie") // so that any cookie the guard sees is someone else's
		return nil
	}
	if out.Header.Get("Authorization") != "" {
		w = g.scrub(proxy, w)
	}
	forward(proxy, w, out, to)
}

// outbound returns a copy of r that is addressed to the route's endpoint in its canonical spelling.
func (x crossing) outbound(r *http.Request) *http.Request {
	out := r.Clone(r.Context())
	out.URL.Scheme, out.URL.Host = scheme(x.secure), x.route.endpoint.String()
	out.URL.User, out.URL.Opaque = nil, ""
	out.Host = strings.TrimSuffix(out.URL.Host, fmt.Sprintf(":%d", defaultPort(x.secure)))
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

func forward(proxy *httputil.ReverseProxy, w http.ResponseWriter, out *http.Request, to route) {
	// A server may answer while the request's body is still on its way.
	_ = http.NewResponseController(w).EnableFullDuplex()
	defer out.Body.Close()
	proxy.ServeHTTP(w, out.WithContext(withRoute(out.Context(), to)))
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
