package service

import (
	"container/list"
	"net"
	"sync"
	"time"
)

const (
	maxConnections = 1024
	// stallTime is how long a client may take over a request, or leave a part of an answer unread.
	stallTime = 30 * time.Second
)

// guardedListener bounds the connections that slow clients can keep open. When it is full it closes
// the oldest rather than refuse the newest: a delivery is new, and needs only milliseconds.
type guardedListener struct {
	net.Listener
	most  int
	stall time.Duration
	// evicted is called for each connection that is closed to make room.
	evicted func()

	mu   sync.Mutex
	open list.List
}

func (l *guardedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.Len() == l.most {
		if oldest, ok := l.open.Remove(l.open.Front()).(net.Conn); ok {
			oldest.Close()
			l.evicted()
		}
	}
	return &guardedConn{Conn: conn, listener: l, element: l.open.PushBack(conn)}, nil
}

type guardedConn struct {
	net.Conn
	listener *guardedListener
	element  *list.Element
}

// Write sets a deadline for each call. One for the whole response would cut off a live transcript.
func (c *guardedConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.listener.stall)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

// CloseWrite lets the server finish a refusal while the client is still sending.
func (c *guardedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *guardedConn) Close() error {
	c.listener.mu.Lock()
	c.listener.open.Remove(c.element)
	c.listener.mu.Unlock()
	return c.Conn.Close()
}
