package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/paddock-app/paddock/internal/policy"
)

// tunnel is an allowed CONNECT or SOCKS5 request.
type tunnel struct {
	// asked is the endpoint that the client named, and the only one it may use the tunnel for.
	asked policy.Endpoint
	route route
	// server is nil if the gateway intercepts the tunnel, to decide the requests in it one by one.
	server net.Conn
}

func (g *Gateway) serveConnect(w http.ResponseWriter, r *http.Request) {
	t, err := g.openTunnel(r.RequestURI)
	if err != nil {
		w.Header().Set("Connection", "close") // what follows was meant for the tunnel
		g.fail(w, r, err)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	c, ok := conn.(*client)
	if err != nil || !ok {
		t.close()
		panic(http.ErrAbortHandler)
	}
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	c.putBack(early)
	g.carry(c, t, []byte("HTTP/1.1 200 Connection established\r\n\r\n"))
}

// openTunnel decides a tunnel and, unless it is to be intercepted, connects its far end.
func (g *Gateway) openTunnel(authority string) (tunnel, error) {
	endpoint, err := g.parseTarget(policy.NetConnect, authority, 0)
	if err != nil {
		return tunnel{}, err
	}
	req := g.request(policy.NetConnect, endpoint)
	found := g.locate(g.ctx, &req, endpoint.Port != httpPort)
	t := tunnel{asked: endpoint}
	if t.route, err = g.decide(req, found); err != nil || g.intercepts(endpoint) {
		return t, err
	}
	t.server, err = g.upstream.connect(g.ctx, t.route)
	return t, err
}

func (g *Gateway) intercepts(endpoint policy.Endpoint) bool {
	return g.inspect || g.guards(endpoint) || len(g.credentials.forEndpoint(endpoint)) > 0
}

func (t tunnel) close() {
	if t.server != nil {
		_ = t.server.Close()
	}
}

// carry tells the client that its tunnel is open, and takes over both ends.
func (g *Gateway) carry(c *client, t tunnel, established []byte) {
	_, _ = c.Write(established) // if the client has gone, the next read says so
	if t.server == nil {
		g.intercept(c, t)
	} else {
		g.relay(c, t)
	}
}

// relay copies both ways until both have ended. It copies between the bare connections, which lets
// the kernel splice them.
func (g *Gateway) relay(c *client, t tunnel) {
	hangUp := func() {
		_ = c.Close()
		t.close()
	}
	defer hangUp()
	defer context.AfterFunc(g.ctx, hangUp)()
	var download sync.WaitGroup
	download.Go(func() {
		if pipe(c.Conn, t.server) != nil {
			hangUp()
		}
	})
	if g.upload(c, t) != nil {
		hangUp()
	}
	download.Wait()
}

func (g *Gateway) upload(c *client, t tunnel) error {
	if first, err := c.peek(0); err == nil && first == tlsHandshake {
		if err := g.checkServerName(c, t.asked); err != nil {
			return err
		}
	}
	if _, err := t.server.Write(c.unread); err != nil {
		return err
	}
	// If the server has stopped reading, what it has already said must still reach the client.
	_ = pipe(t.server, c.Conn)
	return nil
}

// pipe copies src to dst, and then passes on the end of the stream.
func pipe(dst, src net.Conn) error {
	_, err := io.Copy(dst, src)
	if half, ok := dst.(interface{ CloseWrite() error }); ok && err == nil {
		return half.CloseWrite()
	}
	return errors.Join(err, dst.Close())
}

// checkServerName refuses a TLS handshake that asks an allowed address for a site that the client
// could not have asked the gateway for. Content networks serve many sites from one address.
func (g *Gateway) checkServerName(c *client, asked policy.Endpoint) error {
	name, err := peekServerName(c)
	if err != nil {
		return g.object(policy.Request{Action: policy.NetConnect, Endpoint: asked}, ruleHostMismatch, "the TLS greeting cannot be read")
	}
	if name == "" {
		return nil
	}
	named, err := g.parseTarget(policy.NetConnect, name, asked.Port)
	if err != nil || named == asked {
		return err
	}
	req := g.request(policy.NetConnect, named)
	if g.intercepts(named) || !g.policy.Admits(req) {
		return g.object(req, ruleHostMismatch, fmt.Sprintf("a tunnel to %s asked for the site %s", asked, named.Host))
	}
	return nil
}

// tunnelConn carries an intercepted tunnel to the HTTP server.
type tunnelConn struct {
	net.Conn
	tunnel tunnel
}

type (
	tunnelKey struct{}
	clientKey struct{}
)

// intercept makes the gateway itself the far end of a tunnel, for TLS or plain HTTP.
func (g *Gateway) intercept(c *client, t tunnel) {
	first, err := c.peek(idleTimeout)
	if err != nil {
		_ = c.Close()
		return
	}
	var conn net.Conn = &tunnelConn{Conn: c, tunnel: t}
	if first == tlsHandshake {
		conn = tls.Server(conn, g.authority.serverConfig(t.asked.Host))
	}
	g.handoff.give(conn)
}

// withOrigin tells the requests on conn whether they come straight from a client or through a tunnel.
func withOrigin(ctx context.Context, conn net.Conn) context.Context {
	if c, ok := conn.(*client); ok {
		return context.WithValue(ctx, clientKey{}, c)
	}
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if inner, ok := conn.(*tunnelConn); ok {
		return context.WithValue(ctx, tunnelKey{}, inner.tunnel)
	}
	return ctx
}

func tunnelOf(ctx context.Context) (tunnel, bool) {
	t, ok := ctx.Value(tunnelKey{}).(tunnel)
	return t, ok
}
