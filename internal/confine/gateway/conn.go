package gateway

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// client is a connection from the sandbox, into which bytes can be put back.
type client struct {
	net.Conn
	unread []byte
	listenerOptions
	release func()
	// untrack, if set, tells the policy that the client's tunnel has ended.
	untrack func()
}

// listenerOptions apply to every client of one listener.
type listenerOptions struct {
	// local answers the requests that are for the session itself.
	local http.Handler
	// anonymous keeps the session's GitHub tokens off their requests.
	anonymous bool
}

// newClient returns conn as a client that is closed when ctx ends. Its Close calls closed, once.
func newClient(ctx context.Context, conn net.Conn, options listenerOptions, closed func()) *client {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &client{Conn: conn, listenerOptions: options, release: sync.OnceFunc(func() {
		stop()
		closed()
	})}
}

func (c *client) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *client) Close() error {
	defer c.release()
	if c.untrack != nil {
		defer c.untrack()
	}
	return c.Conn.Close()
}

// abort breaks the connection, which makes whatever is serving it fail and close it.
func (c *client) abort() {
	_ = c.Conn.Close()
}

// CloseWrite ends what the client reads, and leaves it able to write.
func (c *client) CloseWrite() error {
	return closeWrite(c.Conn)
}

// closeWrite closes the sending half of conn, or all of one that has no halves.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// finish lets an answer arrive: closing a socket that has unread input would reset it.
func (c *client) finish() {
	if c.CloseWrite() == nil {
		defer c.readWithin(rejectTimeout)()
		_, _ = io.CopyN(io.Discard, c, maxHeaderBytes)
	}
}

// putBack makes p the next bytes to be read.
func (c *client) putBack(p []byte) {
	c.unread = append(slices.Clip(p), c.unread...)
}

// peek returns the next byte and leaves it to be read. A zero timeout waits for ever.
func (c *client) peek(timeout time.Duration) (byte, error) {
	if timeout > 0 {
		defer c.readWithin(timeout)()
	}
	first := make([]byte, 1)
	if _, err := io.ReadFull(c, first); err != nil {
		return 0, err
	}
	c.putBack(first)
	return first[0], nil
}

// readWithin makes reads fail after timeout, until reset is called.
func (c *client) readWithin(timeout time.Duration) (reset func()) {
	_ = c.SetReadDeadline(time.Now().Add(timeout))
	return func() { _ = c.SetReadDeadline(time.Time{}) }
}

// handoff is the listener through which the HTTP server gets connections that are known to speak HTTP.
type handoff struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newHandoff() *handoff {
	return &handoff{conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (h *handoff) give(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.closed:
		_ = conn.Close()
	}
}

func (h *handoff) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handoff) Close() error {
	h.once.Do(func() { close(h.closed) })
	return nil
}

func (h *handoff) Addr() net.Addr {
	return &net.UnixAddr{Net: "unix", Name: "gateway"}
}
