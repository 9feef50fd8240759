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
	"syscall"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

const (
	established       = "HTTP/1.1 200 Connection established\r\n\r\n"
	tunnelBufferBytes = 512 << 10
)

// tunnel is an allowed CONNECT or SOCKS5 request. It may be used only for the endpoint in req.
type tunnel struct {
	allowedConn
	// server is nil if the gateway intercepts the tunnel, to decide the requests in it one by one.
	server net.Conn
}

func (g *Gateway) serveConnect(w http.ResponseWriter, r *http.Request) {
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	c := originOf(r.Context()).client
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	c.putBack(early)
	if g.isOwn(r.RequestURI) {
		_, _ = io.WriteString(c, established)
		g.handoff.give(c)
		return
	}
	t, err := g.openTunnel(r.RequestURI, r.Header.Get(wire.ProbeHeader) != "")
	if err != nil {
		g.failRaw(c, err)
		c.finish()
		_ = c.Close()
		return
	}
	g.carry(c, t, []byte(established))
}

// openTunnel decides a tunnel and, unless it is to be intercepted, connects its far end.
func (g *Gateway) openTunnel(authority string, probe bool) (t tunnel, err error) {
	endpoint, err := g.parseTarget(authority, 0)
	if err != nil {
		return t, err
	}
	if probe {
		t.allowedConn, err = g.admitProbe(endpoint)
	} else {
		t.allowedConn, err = g.admit(g.ctx, endpoint, endpoint.Port != httpPort)
	}
	if err != nil {
		return t, err
	}
	if g.intercepts(endpoint) {
		return t, nil
	}
	t.server, err = g.upstream.connect(g.ctx, t.route)
	return t, err
}

func (g *Gateway) intercepts(endpoint policy.Endpoint) bool {
	_, download := g.downloadGrant(endpoint)
	return g.inspect || g.guards(endpoint) || g.models.covers(endpoint) || download || len(g.credentials.forEndpoint(endpoint)) > 0 || g.policy.Inspects(endpoint)
}

func (t tunnel) close() {
	if t.server != nil {
		_ = t.server.Close()
	}
}

// carry tells the client that its tunnel is open, and takes over both ends.
func (g *Gateway) carry(c *client, t tunnel, opened []byte) {
	c.untrack = g.policy.Track(t.req, t.decision, c.abort)
	_, _ = c.Write(opened) // if the client has gone, the next read says so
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
	// A Unix socket's buffer does not grow by itself, as a TCP socket's does.
	if socket, ok := c.Conn.(*net.UnixConn); ok {
		_ = socket.SetWriteBuffer(tunnelBufferBytes)
	}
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
	first, err := c.peek(0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if first == tlsHandshake {
		if err := g.checkServerName(c, t.req.Endpoint); err != nil {
			return err
		}
	}
	if _, err := t.server.Write(c.unread); err != nil {
		return err
	}
	// If the server has stopped reading, what it has already said must still reach the client.
	if err := pipe(t.server, c.Conn); !errors.Is(err, syscall.EPIPE) {
		return err
	}
	return nil
}

// pipe copies src to dst, and then passes on the end of the stream.
func pipe(dst, src net.Conn) error {
	if _, err := io.Copy(dst, src); err != nil {
		return err
	}
	return closeWrite(dst)
}

// checkServerName refuses a TLS handshake that asks an allowed address for a site that the client
// could not have asked the gateway for. Content networks serve many sites from one address.
func (g *Gateway) checkServerName(c *client, asked policy.Endpoint) error {
	name, err := peekServerName(g.ctx, c, g.limits.handshake)
	if err != nil {
		return g.deny(policy.Request{Action: policy.NetConnect, Endpoint: asked}, ruleHostMismatch, "the TLS greeting cannot be read")
	}
	if name == "" {
		return nil
	}
	named, err := g.parseTarget(name, asked.Port)
	if err != nil {
		return err
	}
	if named == asked {
		return nil
	}
	req := g.request(policy.NetConnect, named)
	if g.intercepts(named) || !g.policy.Admits(req) {
		return g.deny(req, ruleHostMismatch, fmt.Sprintf("a tunnel to %s asked for the site %s", asked, named.Host))
	}
	return nil
}

// tunnelConn carries an intercepted tunnel to the HTTP server.
type tunnelConn struct {
	*client
	tunnel tunnel
}

// intercept makes the gateway itself the far end of a tunnel, for TLS or plain HTTP.
func (g *Gateway) intercept(c *client, t tunnel) {
	first, err := c.peek(g.limits.idle)
	if err != nil {
		_ = c.Close()
		return
	}
	var conn net.Conn = &tunnelConn{client: c, tunnel: t}
	if first == tlsHandshake {
		conn = tls.Server(conn, g.authority.serverConfig(t.req.Endpoint.Host))
	}
	g.handoff.give(conn)
}

// origin is where a request came from.
type origin struct {
	client *client
	tunnel *tunnel // nil for a request that is in none
}

type originKey struct{}

func withOrigin(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	var from origin
	switch conn := conn.(type) {
	case *client:
		from.client = conn
	case *tunnelConn:
		from = origin{conn.client, &conn.tunnel}
	}
	return context.WithValue(ctx, originKey{}, from)
}

func originOf(ctx context.Context) origin {
	from, _ := ctx.Value(originKey{}).(origin)
	return from
}
