package gateway

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// Values from RFC 1928.
const (
	socksVersion  = 5
	socksNoAuth   = 0
	socksNoMethod = 0xff
	socksConnect  = 1

	socksIPv4 = 1
	socksName = 3
	socksIPv6 = 4

	socksSucceeded   = 0
	socksNotAllowed  = 2
	socksUnreachable = 4
	socksBadCommand  = 7
	socksBadAddress  = 8
)

var errSOCKSUnsupported = errors.New("only SOCKS5 CONNECT without authentication is supported")

func (g *Gateway) serveSOCKS(c *client) {
	reset := c.readWithin(g.limits.handshake)
	authority, err := negotiateSOCKS(c)
	reset()
	if err != nil {
		_ = c.Close()
		return
	}
	t, err := g.openTunnel(authority, false)
	if err == nil {
		g.carry(c, t, socksReply(socksSucceeded))
		return
	}
	code := byte(socksUnreachable)
	if _, refused := errors.AsType[policy.RefusedError](err); refused {
		code = socksNotAllowed
	}
	_, _ = c.Write(socksReply(code))
	_ = c.Close()
}

// negotiateSOCKS reads up to the end of a CONNECT request and returns its "host:port". The socket
// identifies the session, so there is nothing to authenticate.
func negotiateSOCKS(conn io.ReadWriter) (string, error) {
	in := socksReader{src: conn}
	in.take(1)
	if methods := in.counted(); !slices.Contains(methods, socksNoAuth) {
		return "", declineSOCKS(conn, []byte{socksVersion, socksNoMethod})
	}
	if _, err := conn.Write([]byte{socksVersion, socksNoAuth}); err != nil {
		return "", err
	}
	head := in.take(4)
	version, command, addressType := head[0], head[1], head[3]
	var host string
	switch addressType {
	case socksIPv4:
		host = netip.AddrFrom4([4]byte(in.take(4))).String()
	case socksIPv6:
		host = netip.AddrFrom16([16]byte(in.take(16))).String()
	case socksName:
		host = string(in.counted())
	default:
		return "", declineSOCKS(conn, socksReply(socksBadAddress))
	}
	port := binary.BigEndian.Uint16(in.take(2))
	if version != socksVersion || command != socksConnect {
		return "", declineSOCKS(conn, socksReply(socksBadCommand))
	}
	return net.JoinHostPort(host, strconv.Itoa(int(port))), in.err
}

func declineSOCKS(w io.Writer, reply []byte) error {
	_, err := w.Write(reply)
	return errors.Join(errSOCKSUnsupported, err)
}

func socksReply(code byte) []byte {
	return []byte{socksVersion, code, 0, socksIPv4, 0, 0, 0, 0, 0, 0}
}

// socksReader reads exact lengths, and yields zeros after its first error.
type socksReader struct {
	src io.Reader
	err error
}

func (r *socksReader) take(n int) []byte {
	p := make([]byte, n)
	if r.err == nil {
		_, r.err = io.ReadFull(r.src, p)
	}
	return p
}

// counted reads a length and that many bytes.
func (r *socksReader) counted() []byte {
	return r.take(int(r.take(1)[0]))
}
