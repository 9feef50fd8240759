package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

const (
	realKey     = "sk-made-up/0123456789+abcdefghij"
	testTimeout = time.Minute
	// publicAddr is from a range kept for documentation. The fixture's dialer never connects to it.
	publicAddr = "203.0.113.7"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// setup is what a test chooses about its world.
type setup struct {
	Config
	rules  policy.Rules
	cedar  string
	limits limits
	// site answers for every host. The default is echo.
	site http.HandlerFunc
	// names overrides what a name resolves to.
	names map[string][]string
	// proxyFor stands for the environment's proxy settings.
	proxyFor func(*url.URL) (*url.URL, error)
}

// world is a gateway whose resolver and dialer are the test's: whatever address it dials, it reaches
// a loopback server that the test started, chosen by the port.
type world struct {
	testing.TB
	gateway *Gateway
	policy  *policy.Policy
	log     *policy.Log
	addr    string
	client  *http.Client
	// roots has the session's authority and siteCA, which signs for the sites.
	roots  *x509.CertPool
	siteCA *authority

	mu               sync.Mutex
	ports            map[string]string
	resolved, dialed []string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile(tb testing.TB, name string, data []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func echo(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%s %s%s", r.Method, r.Host, r.URL.RequestURI())
}

func newWorld(tb testing.TB, s setup) *world {
	tb.Helper()
	w := &world{TB: tb, log: policy.NewLog(nil), siteCA: must(newAuthority()), roots: x509.NewCertPool(), ports: map[string]string{}}
	if s.site == nil {
		s.site = echo
	}
	w.serveSite("80", s.site, false)
	w.serveSite("443", s.site, true)
	if s.cedar != "" {
		s.rules.Sources = []policy.Source{{Text: s.cedar}}
	}
	w.policy = must(policy.New(s.rules, w.log))
	s.Policy, s.CAFile = w.policy, cmp.Or(s.CAFile, writeFile(tb, "sites.pem", w.siteCA.certificatePEM()))
	w.gateway = must(newGateway(s.Config, limits{cmp.Or(s.limits.connections, maxConnections), cmp.Or(s.limits.handshake, testTimeout), cmp.Or(s.limits.idle, testTimeout)}))
	up := w.gateway.upstream
	up.dial, up.resolve, up.proxyFor = w.dial, w.resolver(s.names), s.proxyFor
	if s.proxyFor == nil {
		up.proxyFor = func(*url.URL) (*url.URL, error) { return nil, nil }
	}
	w.addr = w.listen(w.gateway.Serve)
	w.roots.AddCert(w.siteCA.root)
	w.roots.AddCert(w.gateway.authority.root)
	w.client = w.clientVia("http://" + w.addr)
	return w
}

// listen serves the gateway on a new loopback port until the test ends.
func (w *world) listen(serve func(net.Listener) error) string {
	listener, served := must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	go func() { served <- serve(listener) }()
	w.Cleanup(func() {
		if err := errors.Join(w.gateway.Close(), <-served); err != nil {
			w.Error(err)
		}
	})
	return listener.Addr().String()
}

func (w *world) clientVia(proxy string) *http.Client {
	transport := &http.Transport{Proxy: http.ProxyURL(must(url.Parse(proxy))), TLSClientConfig: &tls.Config{RootCAs: w.roots}, DisableCompression: true}
	w.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (w *world) serveSite(port string, site http.Handler, secure bool) {
	server := httptest.NewUnstartedServer(site)
	server.Config.ErrorLog = silentLog()
	if secure {
		server.Listener = tls.NewListener(server.Listener, &tls.Config{
			GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return w.siteCA.leaf(hello.ServerName) },
		})
	}
	server.Start()
	w.Cleanup(server.Close)
	w.route(port, server.Listener.Addr().String())
}

// serveTCP hands each connection to a port to serve.
func (w *world) serveTCP(port string, serve func(*net.TCPConn)) (addr string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	w.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn.(*net.TCPConn))
			}()
		}
	}()
	w.route(port, listener.Addr().String())
	return listener.Addr().String()
}

func (w *world) route(port, server string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ports[port] = server
}

func (w *world) resolver(names map[string][]string) func(context.Context, string, string) ([]netip.Addr, error) {
	return func(_ context.Context, _, host string) (addrs []netip.Addr, err error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.resolved = append(w.resolved, host)
		spelt, overridden := names[host]
		if !overridden {
			spelt = []string{publicAddr}
		}
		for _, addr := range spelt {
			addrs = append(addrs, netip.MustParseAddr(addr))
		}
		return addrs, nil
	}
}

func (w *world) dial(ctx context.Context, network, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	w.mu.Lock()
	w.dialed = append(w.dialed, address)
	server, ok := w.ports[port]
	w.mu.Unlock()
	if !ok {
		return nil, errors.New("connection refused")
	}
	return new(net.Dialer).DialContext(ctx, network, server)
}

// wantTraffic checks the names that were resolved and the addresses dialled since it was last called.
func (w *world) wantTraffic(resolved, dialed string) {
	w.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if strings.Join(w.resolved, " ") != resolved || strings.Join(w.dialed, " ") != dialed {
		w.Errorf("resolved %q and dialled %q, want %q and %q", w.resolved, w.dialed, resolved, dialed)
	}
	w.resolved, w.dialed = nil, nil
}

func (w *world) placeholder(name string) string {
	for _, variable := range w.gateway.Placeholders() {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	panic("no placeholder for " + name)
}

// answer is a whole response.
type answer struct {
	testing.TB
	to      string
	status  int
	header  http.Header
	trailer http.Header
	body    string
}

func (w *world) read(to string, resp *http.Response) answer {
	w.Helper()
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		w.Fatalf("%s: %v", to, err)
	}
	return answer{w.TB, to, resp.StatusCode, resp.Header, resp.Trailer, string(body)}
}

// do sends a request through the gateway. Headers are "Name: value".
func (w *world) do(method, url, body string, headers ...string) answer {
	w.Helper()
	req := must(http.NewRequest(method, url, strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Add(name, value)
	}
	req.Host = cmp.Or(req.Header.Get("Host"), req.Host)
	resp, err := w.client.Do(req)
	if err != nil {
		w.Fatal(err)
	}
	return w.read(fmt.Sprintf("%s %s %.200s", method, url, body), resp)
}

func (w *world) get(url string, headers ...string) answer {
	w.Helper()
	return w.do(http.MethodGet, url, "", headers...)
}

// rawConn is a connection to the gateway, with what has been read ahead.
type rawConn struct {
	*net.TCPConn
	in *bufio.Reader
}

func (c rawConn) Read(p []byte) (int, error) { return c.in.Read(p) }

func (c rawConn) WriteTo(w io.Writer) (int64, error) { return c.in.WriteTo(w) }

func (w *world) send(text string) rawConn {
	conn := must(net.Dial("tcp", w.addr))
	w.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(testTimeout))
	must(io.WriteString(conn, text))
	return rawConn{conn.(*net.TCPConn), bufio.NewReader(conn)}
}

func (w *world) connect(authority string) (rawConn, answer) {
	w.Helper()
	conn := w.send("CONNECT " + authority + " HTTP/1.1\r\nHost: x\r\n\r\n")
	resp := must(http.ReadResponse(conn.in, &http.Request{Method: http.MethodConnect})) //nolint:bodyclose // read closes it
	if resp.StatusCode == http.StatusOK {
		resp.Body = http.NoBody
	}
	return conn, w.read("CONNECT "+authority, resp)
}

func (w *world) tunnel(authority string) answer {
	w.Helper()
	_, a := w.connect(authority)
	return a
}

func (a answer) wantOK(body string) {
	a.Helper()
	if a.status/100 != 2 || !strings.Contains(a.body, body) {
		a.Errorf("%s: got %d %.300q, want success with %q", a.to, a.status, a.body, body)
	}
}

func (a answer) wantRefused(rule, reason string) {
	a.Helper()
	if a.status != http.StatusForbidden || a.header.Get(wire.RuleHeader) != rule || !strings.Contains(a.body, rule) || !strings.Contains(a.body, reason) {
		a.Errorf("%s: got %d %.300q, want a refusal by %q with %q", a.to, a.status, a.body, rule, reason)
	}
}

func (a answer) wantFailed(reason string) {
	a.Helper()
	if a.status != http.StatusBadGateway || !strings.Contains(a.body, reason) {
		a.Errorf("%s: got %d %.300q, want 502 with %q", a.to, a.status, a.body, reason)
	}
}

func (w *world) wantLogged(action policy.Action, target string, allowed bool, rule string) {
	w.Helper()
	tallies := w.log.Summary().Tallies
	if !slices.ContainsFunc(tallies, func(t policy.Tally) bool {
		return t.Action == action && t.Target == target && t.Allowed == allowed && t.Rule == rule
	}) {
		w.Errorf("the log lacks {%s %s %v %s}: %v", action, target, allowed, rule, tallies)
	}
}

// wantClosed waits for the gateway to end a connection.
func (w *world) wantClosed(conn io.Reader) {
	w.Helper()
	if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
		w.Error("the connection is still open")
	}
}

func allowing(hosts ...string) policy.Rules { return policy.Rules{Allow: hosts} }
