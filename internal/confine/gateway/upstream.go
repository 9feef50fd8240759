package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/net/http/httpproxy"

	"github.com/paddock-app/paddock/internal/confine/trust"
)

const (
	maxIdleUpstream        = 64
	maxResponseHeaderBytes = 256 << 10
)

// upstream makes the gateway's own connections.
type upstream struct {
	resolve  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	proxyFor func(*url.URL) (*url.URL, error)

	// roots and transport are made on first use: loading the system's roots takes longer than
	// starting a sandbox, and many sessions never need them.
	roots     func() *x509.CertPool
	transport func() *http.Transport
	used      atomic.Bool
}

func newUpstream(caFile string) (*upstream, error) {
	extra, err := trust.Extra(caFile)
	if err != nil {
		return nil, err
	}
	u := &upstream{
		resolve:  net.DefaultResolver.LookupNetIP,
		dial:     (&net.Dialer{Timeout: dialTimeout}).DialContext,
		proxyFor: httpproxy.FromEnvironment().ProxyFunc(),
		roots:    sync.OnceValue(func() *x509.CertPool { return trust.Pool(extra) }),
	}
	u.transport = sync.OnceValue(u.newTransport)
	return u, nil
}

func (u *upstream) newTransport() *http.Transport {
	u.used.Store(true)
	return &http.Transport{
		Proxy: func(r *http.Request) (*url.URL, error) { return routeOf(r.Context()).proxy, nil },
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if to := routeOf(ctx); to.proxy == nil {
				return u.dialChecked(ctx, to)
			}
			return u.dial(ctx, network, address) // the proxy's
		},
		TLSClientConfig:        &tls.Config{RootCAs: u.roots()},
		TLSHandshakeTimeout:    handshakeTimeout,
		DisableCompression:     true,
		MaxIdleConns:           maxIdleUpstream,
		MaxIdleConnsPerHost:    maxIdleUpstream,
		IdleConnTimeout:        idleTimeout,
		MaxResponseHeaderBytes: maxResponseHeaderBytes,
	}
}

// RoundTrip sends a request along the route in its context. It follows no redirect.
func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := routeOf(r.Context()).err; err != nil {
		return nil, err
	}
	return u.transport().RoundTrip(r)
}

func (u *upstream) close() {
	if u.used.Load() {
		u.transport().CloseIdleConnections()
	}
}

// connect opens a byte stream along a route.
func (u *upstream) connect(ctx context.Context, to route) (net.Conn, error) {
	if to.proxy == nil {
		return u.dialChecked(ctx, to)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := u.dialProxy(ctx, to.proxy)
	if err != nil {
		return nil, fmt.Errorf("upstream proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := askProxy(conn, to); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("upstream proxy: %w", err)
	}
	return conn, nil
}

func (u *upstream) dialProxy(ctx context.Context, proxy *url.URL) (net.Conn, error) {
	secure := proxy.Scheme == "https"
	if proxy.Scheme != scheme(secure) {
		return nil, errors.New("its URL must start with http:// or https://")
	}
	port := cmp.Or(proxy.Port(), strconv.Itoa(int(defaultPort(secure))))
	conn, err := u.dial(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), port))
	if err != nil {
		return nil, err
	}
	if !secure {
		return conn, nil
	}
	return tls.Client(conn, &tls.Config{ServerName: proxy.Hostname(), RootCAs: u.roots()}), nil
}

func askProxy(conn net.Conn, to route) error {
	target := to.endpoint.String()
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if user := to.proxy.User; user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	resp, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeaderBytes)}), req) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %d to CONNECT %s", resp.StatusCode, target)
	}
	return nil
}

// byteByByte keeps a buffered reader from taking the first bytes of a tunnel with the header before it.
type byteByByte struct{ src io.Reader }

func (b byteByByte) Read(p []byte) (int, error) {
	return b.src.Read(p[:min(1, len(p))])
}
