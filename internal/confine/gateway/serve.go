package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	maxConnections = 512
	// maxRejecting is how many connections past the limit are told why at once. Any more are just closed.
	maxRejecting  = 64
	rejectTimeout = 2 * time.Second
	acceptPause   = 100 * time.Millisecond

	ruleConnections = "connection-limit"
)

// limits keep one session from tying up the service.
type limits struct {
	connections     int64
	handshake, idle time.Duration
}

// Serve answers connections until the gateway or the listener is closed, and closes the listener.
// It returns nil after [Gateway.Close].
func (g *Gateway) Serve(listener net.Listener) error {
	return g.serve(listener, listenerOptions{local: g.local})
}

// ServeProxy is [Gateway.Serve] without the mounted handlers, for a sandbox that gets the network alone.
func (g *Gateway) ServeProxy(listener net.Listener) error {
	return g.serve(listener, listenerOptions{local: http.NotFoundHandler()})
}

// ServeAnonymous is [Gateway.ServeProxy] for a sandbox that is not to use the session's access to GitHub.
func (g *Gateway) ServeAnonymous(listener net.Listener) error {
	return g.serve(listener, listenerOptions{local: http.NotFoundHandler(), anonymous: true})
}

func (g *Gateway) serve(listener net.Listener, options listenerOptions) error {
	defer listener.Close()
	defer context.AfterFunc(g.ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			g.accept(conn, options)
		case g.ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			time.Sleep(acceptPause) // out of file descriptors, most likely
		}
	}
}

func (g *Gateway) accept(conn net.Conn, options listenerOptions) {
	over := g.clients.Add(1) - g.limits.connections
	c := newClient(g.ctx, conn, options, func() { g.clients.Add(-1) })
	if over > maxRejecting || !g.begin() {
		_ = c.Close()
		return
	}
	go func() {
		defer g.work.Done()
		if over > 0 {
			g.reject(c)
		} else {
			g.serveConn(c)
		}
	}()
}

// reject refuses a connection past the limit. To leave it waiting would look like a hung network.
func (g *Gateway) reject(c *client) {
	defer c.Close()
	err := g.deny(policy.Request{Action: policy.NetConnect, Target: "one more connection"}, ruleConnections,
		fmt.Sprintf("a session has at most %d connections open; close some and try again", g.limits.connections))
	_ = c.SetDeadline(time.Now().Add(rejectTimeout))
	if first, _ := c.peek(0); first == socksVersion {
		_, _ = c.Write([]byte{socksVersion, socksNoMethod})
	} else {
		g.failRaw(c, err)
	}
	c.finish()
}

// serveConn tells SOCKS5 from HTTP by the first byte.
func (g *Gateway) serveConn(c *client) {
	switch first, err := c.peek(g.limits.handshake); {
	case err != nil:
		_ = c.Close()
	case first == socksVersion:
		g.serveSOCKS(c)
	default:
		g.handoff.give(c)
	}
}

// serveHTTP gets the requests on the session socket, and those inside intercepted tunnels.
func (g *Gateway) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if !g.begin() {
		panic(http.ErrAbortHandler)
	}
	defer g.work.Done()
	switch from := originOf(r.Context()); {
	case from.tunnel != nil:
		g.serveIntercepted(w, r, *from.tunnel)
	case r.Method == http.MethodConnect:
		g.serveConnect(w, r)
	case r.URL.IsAbs() && !g.isOwn(r.URL.Host):
		g.serveProxied(w, r)
	default:
		from.client.local.ServeHTTP(w, r)
	}
}

func (g *Gateway) isOwn(authority string) bool {
	return authority != "" && authority == g.address
}
