package gateway

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"
)

const (
	// tlsHandshake is the first byte that a TLS client sends.
	tlsHandshake  = 0x16
	maxHelloBytes = 128 << 10
)

var errHelloRead = errors.New("the client's hello has been read")

// peekServerName returns the name, if any, in the client's TLS hello, and leaves the hello to be read.
func peekServerName(ctx context.Context, c *client, timeout time.Duration) (name string, err error) {
	defer c.readWithin(timeout)()
	var seen bytes.Buffer
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hello.ServerName
		return nil, errHelloRead
	}}
	err = tls.Server(eavesdropper{Conn: c, from: io.TeeReader(io.LimitReader(c, maxHelloBytes), &seen)}, config).HandshakeContext(ctx)
	c.putBack(seen.Bytes())
	if errors.Is(err, errHelloRead) {
		return name, nil
	}
	return "", err
}

// eavesdropper is a connection that listens and never answers.
type eavesdropper struct {
	net.Conn
	from io.Reader
}

func (e eavesdropper) Read(p []byte) (int, error)  { return e.from.Read(p) }
func (e eavesdropper) Write(p []byte) (int, error) { return len(p), nil }
