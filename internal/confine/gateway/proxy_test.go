package gateway

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

func TestEachProtocolIsHeldToTheLists(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: policy.Rules{Allow: []string{"*.example.com", "port.test:443", "@go"}, Deny: []string{"bad.example.com"}}})
	socks := w.clientVia("socks5://" + w.addr)
	for _, host := range []string{"a.example.com", "A.B.Example.COM.", "proxy.golang.org"} {
		w.get("http://" + host + "/x?a=b;c").wantOK("GET " + strings.TrimSuffix(strings.ToLower(host), ".") + "/x?a=b;c")
		w.get("https://" + host + "/x").wantOK("/x")
		w.read(host, must(socks.Get("https://"+host+"/x"))).wantOK("/x") //nolint:bodyclose // read closes it
	}
	w.tunnel("port.test:443").wantOK("")
	w.mu.Lock()
	w.resolved, w.dialed = nil, nil
	w.mu.Unlock()

	for host, want := range map[string][2]string{
		"example.com":          {policy.DefaultDeny, "sandbox.network.allow"},
		"a.example.com.x.test": {policy.DefaultDeny, "sandbox.network.allow"},
		"notexample.com":       {policy.DefaultDeny, "sandbox.network.allow"},
		"port.test":            {policy.DefaultDeny, "sandbox.network.allow"},
		publicAddr:             {policy.DefaultDeny, "sandbox.network.allow"},
		"BAD.example.com.":     {"network.deny: bad.example.com", "sandbox.network.deny"},
		"3405803783":           {policy.Malformed, "four decimal numbers"},
	} {
		w.get("http://"+host).wantRefused(want[0], want[1])
		w.tunnel(host+":80").wantRefused(want[0], want[1])
		if _, err := socks.Get("http://" + host); err == nil || !strings.Contains(err.Error(), "not allowed by ruleset") { //nolint:bodyclose // there is none
			t.Errorf("SOCKS5 to %s: %v", host, err)
		}
	}
	w.tunnel("a.example.com").wantRefused(policy.Malformed, "port is missing")
	w.read("ftp", must(http.ReadResponse(w.send("GET ftp://a.example.com/ HTTP/1.1\r\nHost: x\r\n\r\n").in, nil))).wantRefused(policy.Malformed, "only http") //nolint:bodyclose // read closes it
	w.wantTraffic("", "")
	w.wantLogged(policy.NetConnect, "example.com:80", false, policy.DefaultDeny)
	w.wantLogged(policy.HTTPRequest, "GET a.example.com:80", true, "network.allow: *.example.com")
}

func TestARefusedTunnelExplainsItselfInTheStatusLine(t *testing.T) {
	t.Parallel()
	_, err := newWorld(t, setup{}).client.Get("https://a.test") //nolint:bodyclose // there is none
	if err == nil || !strings.Contains(err.Error(), `(default-deny): a.test:443 is not allowed; add "a.test"`) {
		t.Errorf("the client says %v", err)
	}
}

func TestTheAddressThatIsCheckedIsTheOneDialled(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		Config: Config{Inspect: true},
		rules:  policy.Rules{Allow: []string{"*"}, Private: []string{"corp.test"}},
		names: map[string][]string{
			"loop.test": {"127.0.0.1", "::1"}, "lan.test": {"192.168.1.1"}, "link.test": {"169.254.0.7"}, "mapped.test": {"::ffff:10.0.0.1"},
			"mixed.test": {"10.0.0.1", publicAddr}, "corp.test": {"10.0.0.2"}, "gone.test": {},
		},
	})
	for _, host := range []string{"loop.test", "lan.test", "link.test", "mapped.test"} {
		w.tunnel(host+":443").wantRefused(policy.PrivateAddress, "private_hosts")
		w.get("http://"+host).wantRefused(policy.PrivateAddress, "private_hosts")
		w.wantTraffic(host+" "+host, "")
	}
	for _, host := range []string{"127.0.0.1", "[::1]", "[::ffff:10.0.0.1]", "0.0.0.0", "a.localhost"} {
		w.tunnel(host+":443").wantRefused(policy.PrivateAddress, "private_hosts")
	}
	w.wantTraffic("", "")
	w.get("https://mixed.test/1", "Connection: keep-alive").wantOK("/1")
	w.get("https://mixed.test/2").wantOK("/2")
	w.wantTraffic("mixed.test", publicAddr+":443")
	w.get("http://corp.test").wantOK("corp.test")
	w.wantTraffic("corp.test", "10.0.0.2:80")
	w.tunnel("[2001:db8::1]:443").wantOK("")
	w.tunnel("gone.test:443").wantFailed("cannot be resolved")
	w.get("http://a.test:81").wantFailed("connection refused")
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: allowing("a.test"), site: http.RedirectHandler("http://b.test/", http.StatusFound).ServeHTTP})
	if a := w.get("http://a.test"); a.status != http.StatusFound {
		t.Errorf("got %d, want the redirect itself", a.status)
	}
	w.wantTraffic("a.test", publicAddr+":80")
}

func TestATunnelServesOnlyItsOwnSite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: allowing("a.test", "b.test"), Config: withKey("api.test")})
	for name, allowed := range map[string]bool{"a.test": true, "b.test": true, "other.test": false, "api.test": false} {
		conn, _ := w.connect("a.test:443")
		if err := tls.Client(conn, &tls.Config{ServerName: name, RootCAs: w.roots}).Handshake(); (err == nil) != allowed {
			t.Errorf("greeting %s in a tunnel to a.test: %v", name, err)
		}
	}
	w.wantLogged(policy.NetConnect, "other.test:443", false, ruleHostMismatch)
	w.get("https://api.test", "Host: API.test.:443").wantOK("GET api.test/")
	w.get("https://api.test", "Host: a.test").wantRefused(ruleHostMismatch, "that host only")
	w.get("https://api.test", "Host: api.test:8443").wantRefused(ruleHostMismatch, "that host only")
	w.get("http://a.test", "Upgrade: h2c", "Connection: Upgrade").wantOK("GET a.test/")
}

func TestATunnelCarriesAnyProtocolBothWaysToItsEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: allowing("a.test")})
	w.serveTCP("25", func(c *net.TCPConn) {
		fmt.Fprintln(c, "hello")
		all, _ := io.ReadAll(c)
		fmt.Fprintf(c, "got %s", all)
	})
	conn, _ := w.connect("a.test:25")
	if line, _ := conn.in.ReadString('\n'); line != "hello\n" {
		t.Fatalf("the server's greeting is %q", line)
	}
	early := w.send("CONNECT a.test:25 HTTP/1.1\r\nHost: x\r\n\r\nearly ")
	fmt.Fprint(early, "late")
	_ = early.CloseWrite()
	if all, _ := io.ReadAll(early); !strings.HasSuffix(string(all), "hello\ngot early late") {
		t.Errorf("got %q", all)
	}
	_ = w.gateway.Close()
	w.wantClosed(conn)
}

func TestStreamsPassUnbufferedAndOutliveEveryTimeout(t *testing.T) {
	t.Parallel()
	const short = 2 * time.Second
	for _, url := range []string{"http://a.test", "https://a.test", "https://api.test"} {
		t.Run(url, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setup{rules: allowing("a.test"), Config: withKey("api.test"), limits: limits{handshake: short, idle: short},
				site: func(w http.ResponseWriter, r *http.Request) {
					control := http.NewResponseController(w)
					_ = control.EnableFullDuplex()
					for lines := bufio.NewScanner(r.Body); lines.Scan(); _ = control.Flush() {
						fmt.Fprintln(w, lines.Text())
					}
				}})
			body, say := io.Pipe()
			defer say.Close()
			go fmt.Fprintln(say, "one")
			resp := must(w.client.Post(url, "text/plain", body)) //nolint:bodyclose // on the next line
			defer resp.Body.Close()
			hear := bufio.NewReader(resp.Body)
			first, _ := hear.ReadString('\n')
			// The gateway's clock is real, so the proof that a timeout has passed is another connection's end.
			w.wantClosed(w.send(""))
			fmt.Fprintln(say, "two")
			if second, err := hear.ReadString('\n'); first+second != "one\ntwo\n" {
				t.Errorf("heard %q: %v", first+second, err)
			}
		})
	}
}

func TestChainsToAnUpstreamProxy(t *testing.T) {
	t.Parallel()
	env := httpproxy.Config{HTTPProxy: "http://plain.proxy:3128", HTTPSProxy: "http://u:p@secure.proxy:3128", NoProxy: "near.test"}
	w := newWorld(t, setup{
		rules: allowing("*.test"), Config: withKey("api.test"), proxyFor: env.ProxyFunc(),
		names: map[string][]string{"far.test": {}, "lan.test": {"10.0.0.1"}},
	})
	w.serveSite("3128", http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method != http.MethodConnect:
			fmt.Fprint(rw, "proxied ", r.RequestURI)
		case r.Header.Get("Proxy-Authorization") != "Basic dTpw" || r.Host == "no.test:443":
			rw.WriteHeader(http.StatusProxyAuthRequired)
		default:
			site := must(w.dial(r.Context(), "tcp", "onward:443"))
			conn, _, _ := http.NewResponseController(rw).Hijack()
			fmt.Fprint(conn, established)
			go func() { _ = pipe(site, conn) }()
			_ = pipe(conn, site)
		}
	}), false)
	w.get("http://a.test/x").wantOK("proxied http://a.test/x")
	w.wantTraffic("a.test", "plain.proxy:3128")
	for _, host := range []string{"far.test", "api.test"} {
		w.get("https://" + host).wantOK(host)
		w.wantTraffic(host, "secure.proxy:3128 onward:443")
	}
	w.get("https://near.test").wantOK("near.test")
	w.wantTraffic("near.test", publicAddr+":443")
	w.tunnel("lan.test:443").wantRefused(policy.PrivateAddress, "private_hosts")
	w.tunnel("example.com:443").wantRefused(policy.DefaultDeny, "not allowed")
	w.wantTraffic("lan.test", "")
	w.tunnel("no.test:443").wantFailed("upstream proxy: it answered 407")
}

func TestTheUpstreamProxyComesFromTheEnvironment(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://secure.proxy:3128")
	t.Setenv("https_proxy", "http://secure.proxy:3128")
	if got, err := must(newUpstream("")).proxyFor(&url.URL{Scheme: "https", Host: "a.test:443"}); err != nil || got == nil || got.Host != "secure.proxy:3128" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestConnectionsAreLimited(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: allowing("a.test"), limits: limits{connections: 2}})
	first, _ := w.connect("a.test:80")
	w.tunnel("a.test:80").wantOK("")
	third, refused := w.connect("a.test:80")
	refused.wantRefused(ruleConnections, "at most 2")
	first.Close()
	third.Close()
	for deadline := time.Now().Add(testTimeout); w.gateway.clients.Load() > 1 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	w.tunnel("a.test:80").wantOK("")
}

func TestSlowClientsAreDropped(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: allowing("a.test"), Config: withKey("api.test"), limits: limits{handshake: 50 * time.Millisecond, idle: 50 * time.Millisecond}})
	const connect = "CONNECT %s:443 HTTP/1.1\r\nHost: x\r\n\r\n"
	for _, opening := range []string{
		"", "GET http://a.test/ HT", "\x05\x01", "\x05\x01\x00\x05\x01", "GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n",
		fmt.Sprintf(connect, "api.test"), fmt.Sprintf(connect, "api.test") + "\x16\x03", fmt.Sprintf(connect, "a.test") + "\x16\x03",
	} {
		w.wantClosed(w.send(opening))
	}
}

func TestAnOversizedHeaderIsRefused(t *testing.T) {
	t.Parallel()
	if a := newWorld(t, setup{rules: allowing("a.test")}).get("http://a.test", "X: "+strings.Repeat("x", 2*maxHeaderBytes)); a.status != http.StatusRequestHeaderFieldsTooLarge {
		t.Errorf("got %d", a.status)
	}
}

func TestMountedHandlers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{Config: Config{Address: "relay.test:1"}})
	w.gateway.Handle("/mcp/", http.HandlerFunc(echo))
	const direct = "GET /mcp/x HTTP/1.1\r\nHost: relay.test:1\r\nConnection: close\r\n\r\n"
	ways := []string{direct, strings.Replace(direct, "/mcp", "http://relay.test:1/mcp", 1), "CONNECT relay.test:1 HTTP/1.1\r\nHost: x\r\n\r\n" + direct}
	for _, want := range []string{"GET relay.test:1/mcp/x", "404 page not found"} {
		for _, way := range ways {
			if got, _ := io.ReadAll(w.send(way)); !strings.Contains(string(got), want) {
				t.Errorf("%q: got %q, want %q", way, got, want)
			}
		}
		w.addr = w.listen(w.gateway.ServeProxy)
	}
	w.get("http://relay.test:2/mcp/x").wantRefused(policy.DefaultDeny, "not allowed")
}
