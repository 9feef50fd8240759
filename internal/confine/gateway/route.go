package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	httpPort  = 80
	httpsPort = 443

	resolveTimeout = 15 * time.Second
	// proxiedResolveTimeout is short because a network behind a proxy often cannot resolve outside names.
	proxiedResolveTimeout = 2 * time.Second
	dialTimeout           = 30 * time.Second
	// dialStagger is how long one address has before the next is tried beside it.
	dialStagger = 250 * time.Millisecond
)

// route is how to reach an endpoint: the addresses that its name had when it was checked, or an
// upstream proxy.
type route struct {
	endpoint policy.Endpoint
	addrs    []netip.Addr
	proxy    *url.URL
	err      error // why it cannot be reached
}

type routeKey struct{}

// withRoute tells [upstream.RoundTrip] where requests made under ctx may connect.
func withRoute(ctx context.Context, to route) context.Context {
	return context.WithValue(ctx, routeKey{}, to)
}

func routeOf(ctx context.Context) route {
	if to, ok := ctx.Value(routeKey{}).(route); ok {
		return to
	}
	return route{err: errors.New("the request has no checked route")}
}

// locate resolves an endpoint's name, once. Behind a proxy the addresses serve only to be checked,
// and a name without any is left to the proxy.
func (u *upstream) locate(ctx context.Context, endpoint policy.Endpoint, secure bool) route {
	to := route{endpoint: endpoint}
	if under(endpoint.Host, "invalid") {
		to.err = fmt.Errorf("%s does not exist", endpoint.Host)
		return to
	}
	if under(endpoint.Host, "localhost") { // RFC 6761, which not every resolver follows
		to.addrs = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
		return to
	}
	if to.proxy, to.err = u.proxyFor(&url.URL{Scheme: scheme(secure), Host: endpoint.String()}); to.err != nil {
		return to
	}
	if to.proxy == nil {
		to.addrs, to.err = u.addresses(ctx, endpoint.Host, resolveTimeout)
	} else {
		to.addrs, _ = u.addresses(ctx, endpoint.Host, proxiedResolveTimeout)
	}
	return to
}

func (u *upstream) addresses(ctx context.Context, host string, timeout time.Duration) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addrs, err := u.resolve(ctx, "ip", host)
	if err != nil || len(addrs) == 0 {
		// The resolver's own message would tell the sandbox the address of the host's name server.
		return nil, fmt.Errorf("%s cannot be resolved", host)
	}
	return addrs, nil
}

// dialChecked connects to whichever of a route's addresses answers first, and never looks at its name.
func (u *upstream) dialChecked(ctx context.Context, to route) (net.Conn, error) {
	if len(to.addrs) == 0 {
		return nil, errors.Join(errors.New("no address has been checked"), to.err)
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	dial := func(addr netip.Addr) (net.Conn, error) {
		return u.dial(ctx, "tcp", netip.AddrPortFrom(addr.Unmap(), to.endpoint.Port).String())
	}
	if len(to.addrs) == 1 {
		return dial(to.addrs[0])
	}
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts, settled := make(chan attempt), make(chan struct{})
	defer close(settled)
	try := func(addr netip.Addr) {
		conn, err := dial(addr)
		select {
		case attempts <- attempt{conn, err}:
		case <-settled:
			if err == nil {
				_ = conn.Close()
			}
		}
	}
	var failures []error
	for untried := to.addrs; len(failures) < len(to.addrs); {
		var stagger <-chan time.Time
		if len(untried) > 0 {
			go try(untried[0])
			untried, stagger = untried[1:], time.After(dialStagger)
		}
		select {
		case <-stagger:
		case a := <-attempts:
			if a.err == nil {
				return a.conn, nil
			}
			failures = append(failures, a.err)
		}
	}
	return nil, failures[0]
}

func under(host, domain string) bool {
	return host == domain || strings.HasSuffix(host, "."+domain)
}

func scheme(secure bool) string {
	if secure {
		return "https"
	}
	return "http"
}

func defaultPort(secure bool) uint16 {
	if secure {
		return httpsPort
	}
	return httpPort
}
