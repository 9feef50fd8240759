package gateway

import (
	"compress/gzip"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/websocket"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/secret"
)

func withKey(hosts ...string) Config {
	return Config{Credentials: []Credential{{Name: "KEY", Value: realKey, Hosts: hosts}}}
}

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

func TestAPlaceholderIsSwappedOnlyInHeadersOverTLSForItsOwnHosts(t *testing.T) {
	t.Parallel()
	seen := make(chan string, 1)
	cfg := withKey("api.test")
	cfg.Inspect, cfg.Credentials = true, append(cfg.Credentials, Credential{Name: "OTHER", Value: "other-made-up-value", Hosts: []string{"other.test"}})
	w := newWorld(t, setup{Config: cfg, rules: allowing("listed.test"), site: func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- fmt.Sprint(r.URL, r.Header, string(body))
	}})
	held := w.placeholder("KEY")
	for _, c := range []struct{ url, header, want string }{
		{"https://api.test", "Authorization: Bearer " + held, "[Bearer " + realKey + "]"},
		{"https://api.test", "X-Api-Key: " + held, "[" + realKey + "]"},
		{"https://api.test", "Authorization: " + basic("me:"+held), basic("me:" + realKey)},
		{"https://api.test", "Authorization: " + basic(held+":"), basic(realKey + ":")},
		{"https://api.test", "User-Agent: " + held, ""},
		{"https://api.test", "Idempotency-Key: " + held, ""},
		{"https://api.test/" + held + "?key=" + held, "X: y", ""},
		{"http://api.test", "X-Api-Key: " + held, ""},
		{"https://other.test", "X-Api-Key: " + held, ""},
		{"https://listed.test", "X-Api-Key: " + held, ""},
	} {
		w.do("POST", c.url, "body "+held, c.header).wantOK("")
		got := <-seen
		if !strings.Contains(got, c.want) || !strings.HasSuffix(got, "body "+held) || c.want == "" && strings.Contains(got, realKey) {
			t.Errorf("%s with %s: the server saw %s", c.url, c.header, got)
		}
	}
	// Plain HTTP inside a tunnel to the TLS port.
	w.serveSite("8443", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header.Get("X-Api-Key") }), false)
	conn, _ := w.connect("api.test:8443")
	fmt.Fprintf(conn, "GET / HTTP/1.1\r\nHost: api.test:8443\r\nX-Api-Key: %s\r\n\r\n", held)
	if got := <-seen; got != held {
		t.Errorf("without TLS the server saw %q", got)
	}
	w.wantLogged(policy.HTTPRequest, "POST api.test:443 with KEY", true, "credentials: KEY")
	if shown := fmt.Sprint(w.gateway.Placeholders(), w.log.Summary(), string(w.gateway.CACertificate())); strings.Contains(shown, realKey) || strings.Contains(shown, "PRIVATE") {
		t.Errorf("a secret is in %s", shown)
	}
}

func TestARotatedValueGoesOnlyToItsOwnHosts(t *testing.T) {
	t.Parallel()
	const fresh = "made-up-second-value"
	var latest atomic.Pointer[string]
	seen, cfg := make(chan string, 1), withKey("api.test", "former.test")
	cfg.Credentials[0].Latest = func() (string, []string) { return *latest.Load(), []string{"api.test"} }
	w := newWorld(t, setup{Config: cfg, site: func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("X-Api-Key")
		fmt.Fprint(w, r.Header.Get("X-Api-Key"))
	}})
	for _, c := range []struct{ latest, host, want string }{
		{"", "api.test", realKey},
		{"two\nlines", "api.test", realKey},
		{fresh + "\n", "api.test", fresh},
		{fresh, "former.test", realKey},
	} {
		latest.Store(&c.latest)
		w.do("GET", "https://"+c.host, "", "X-Api-Key: "+w.placeholder("KEY")).wantOK(secret.Mask)
		if got := <-seen; got != c.want {
			t.Errorf("with %q, %s saw %q, want %q", c.latest, c.host, got, c.want)
		}
	}
}

func TestSessionsShareNeitherPlaceholdersNorAuthorities(t *testing.T) {
	t.Parallel()
	s := setup{Config: withKey("api.test"), site: func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Api-Key") == realKey) }}
	a, b := newWorld(t, s), newWorld(t, s)
	a.get("https://api.test", "X-Api-Key: "+a.placeholder("KEY")).wantOK("true")
	a.get("https://api.test", "X-Api-Key: "+b.placeholder("KEY")).wantRefused(ruleForeign, "X-Api-Key")
	conn, _ := a.connect("api.test:443")
	if err := tls.Client(conn, &tls.Config{ServerName: "api.test", RootCAs: b.roots}).Handshake(); err == nil || !strings.Contains(err.Error(), "unknown authority") {
		t.Errorf("another session's authority: %v", err)
	}
}

func TestACredentialGoesOnlyToAServerThatProvesItsName(t *testing.T) {
	t.Parallel()
	cfg := withKey("api.test")
	cfg.CAFile = writeFile(t, "other.pem", must(newAuthority()).certificatePEM())
	w := newWorld(t, setup{Config: cfg, site: func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") }})
	w.get("https://api.test", "X-Api-Key: "+w.placeholder("KEY")).wantFailed("unknown authority")
}

func TestAnEchoedValueIsReplaced(t *testing.T) {
	t.Parallel()
	cfg := withKey("api.test")
	cfg.Secrets = secret.NewSet("common")
	w := newWorld(t, setup{Config: cfg, site: func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Api-Key")
		switch r.URL.Path {
		case "/split":
			for _, b := range []byte("<" + key + ">") {
				_, _ = w.Write([]byte{b})
				_ = http.NewResponseController(w).Flush()
			}
		case "/base64":
			fmt.Fprint(w, basic("x:"+key), basic("xx:"+key), basic(":"+key))
		case "/headers":
			w.Header().Set("Link", key)
			w.WriteHeader(http.StatusEarlyHints)
			w.Header().Set("Location", "/?key="+url.QueryEscape(key))
			w.Header().Set("Trailer", "X-Late")
			fmt.Fprint(w, "ok")
			w.Header().Set("X-Late", key)
		case "/gzip":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, key)
			packed.Close()
		case "/brotli":
			w.Header().Set("Content-Encoding", "br")
			fmt.Fprint(w, key)
		case "/garbled":
			conn, _, _ := http.NewResponseController(w).Hijack()
			fmt.Fprint(conn, key+"\r\n\r\n")
			conn.Close()
		default:
			fmt.Fprint(w, r.Header["Accept-Encoding"], r.Header["Range"], "common ", realKey)
		}
	}})
	get := func(path string) answer {
		a := w.get("https://api.test"+path, "X-Api-Key: "+w.placeholder("KEY"), "Accept-Encoding: gzip, br", "Range: bytes=0-9")
		if found, _ := secret.NewSet(realKey).Scan(strings.NewReader(fmt.Sprint(a.header, a.trailer, a.body))); found {
			t.Errorf("%s gave the key away: %v", path, a)
		}
		return a
	}
	get("/split").wantOK("<[redacted]>")
	get("/gzip").wantOK(secret.Mask)
	get("/asked").wantOK("[identity] []common [redacted]")
	get("/brotli").wantFailed("cannot be searched")
	get("/garbled").wantFailed(secret.Mask)
	if a := get("/base64"); strings.Count(a.body, secret.Mask) != 3 {
		t.Errorf("got %q, want three masks", a.body)
	}
	if a := get("/headers"); a.header.Get("Location") != "/?key=[redacted]" || a.trailer.Get("X-Late") != secret.Mask {
		t.Errorf("got %v and %v", a.header, a.trailer)
	}
	w.get("https://api.test/later").wantOK(secret.Mask)

	conn, _ := w.connect("api.test:443")
	secure := tls.Client(conn, &tls.Config{ServerName: "api.test", RootCAs: w.roots})
	fmt.Fprintf(secure, "GET /headers HTTP/1.1\r\nHost: api.test\r\nConnection: close\r\nX-Api-Key: %s\r\n\r\n", w.placeholder("KEY"))
	if wire, _ := io.ReadAll(secure); !strings.HasPrefix(string(wire), "HTTP/1.1 200") || strings.Contains(string(wire), realKey) {
		t.Errorf("on the wire: %s", wire)
	}
}

func TestWebSocketsPassAndAreScrubbed(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{Config: withKey("api.test"), rules: allowing("a.test"), site: websocket.Handler(func(c *websocket.Conn) {
		for message := ""; websocket.Message.Receive(c, &message) == nil; {
			_ = websocket.Message.Send(c, message+c.Request().Header.Get("X-Api-Key"))
		}
	}).ServeHTTP})
	for host, suffix := range map[string]string{"a.test": w.placeholder("KEY"), "api.test": secret.Mask} {
		conn, _ := w.connect(host + ":443")
		config := must(websocket.NewConfig("wss://"+host, "https://"+host))
		config.Header.Set("X-Api-Key", w.placeholder("KEY"))
		socket := must(websocket.NewClient(config, tls.Client(conn, &tls.Config{ServerName: host, RootCAs: w.roots})))
		for _, size := range []int{1, 200, copyBufferBytes - 5, 100_000} {
			sent := strings.Repeat("x", size)
			must(io.WriteString(socket, sent))
			got := make([]byte, size+len(suffix))
			if _, err := io.ReadFull(socket, got); err != nil || string(got[size:]) != suffix {
				t.Fatalf("%s, %d bytes: the message ends in %q: %v", host, size, got[size:], err)
			}
		}
	}
}

func TestNewRefusesWhatCouldNotWork(t *testing.T) {
	t.Parallel()
	for want, cfg := range map[string]Config{
		"one line":           {Credentials: []Credential{{Name: "K", Value: "a\nb"}}},
		"hosts":              withKey("https://a.test"),
		"no PEM certificate": {CAFile: writeFile(t, "ca.pem", nil)},
		"not owner/name":     {GitHub: &GitHub{Repo: "a"}},
		"needs a token":      {GitHub: &GitHub{Repo: "a/b"}},
	} {
		cfg.Policy = must(policy.New(policy.Rules{}, policy.NewLog(nil)))
		if _, err := New(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
