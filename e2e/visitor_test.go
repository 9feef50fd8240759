package e2e

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/service/web"
)

// visitor is somebody with a cookie jar and no scripts.
type visitor struct {
	tb     testing.TB
	client *http.Client
	site   string
}

// answer is where a request ended, after any redirects.
type answer struct {
	status int
	url    *url.URL
	header http.Header
	body   string
}

func newVisitor(tb testing.TB, transport http.RoundTripper, site string) *visitor {
	jar, _ := cookiejar.New(nil)
	return &visitor{tb: tb, site: site, client: &http.Client{Jar: jar, Transport: transport}}
}

// signIn returns a visitor who has signed in to site as login.
func signIn(tb testing.TB, transport http.RoundTripper, site, login string) *visitor {
	tb.Helper()
	v := newVisitor(tb, transport, site)
	if home := v.post(v.get("/auth/sign-in").url.String(), url.Values{"login": {login}}); home.status != http.StatusOK {
		tb.Fatalf("signing in as %s: %d %s", login, home.status, home.body)
	}
	return v
}

// get takes a whole URL, or a path on the site. So does post.
func (v *visitor) get(address string) answer {
	v.tb.Helper()
	return v.do(http.MethodGet, address, nil)
}

func (v *visitor) post(address string, form url.Values, header ...string) answer {
	v.tb.Helper()
	return v.do(http.MethodPost, address, form, append(header, "Content-Type", "application/x-www-form-urlencoded")...)
}

func (v *visitor) do(method, address string, form url.Values, header ...string) answer {
	v.tb.Helper()
	if strings.HasPrefix(address, "/") {
		address = v.site + address
	}
	req, err := http.NewRequestWithContext(v.tb.Context(), method, address, strings.NewReader(form.Encode()))
	if err != nil {
		v.tb.Fatal(err)
	}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := v.client.Do(req)
	if err != nil {
		v.tb.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		v.tb.Fatal(err)
	}
	return answer{resp.StatusCode, resp.Request.URL, resp.Header, string(body)}
}

// is fails the test, without ending it, unless the answer has the status and every part.
func (a answer) is(tb testing.TB, status int, parts ...string) answer {
	tb.Helper()
	equal(tb, "status of "+a.url.Path, a.status, status)
	contains(tb, a.body, parts...)
	return a
}

// fields returns the page's hidden fields.
func (a answer) fields() url.Values {
	fields := url.Values{}
	for _, field := range regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(a.body, -1) {
		fields.Set(field[1], html.UnescapeString(field[2]))
	}
	return fields
}

// attribute returns the value of the first attribute that follows the text before, or "".
func (a answer) attribute(before string) string {
	_, rest, _ := strings.Cut(a.body, before+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return html.UnescapeString(value)
}

// pagesWorld is a world whose session pages are on, behind a proxy that has the public URL.
type pagesWorld struct {
	*world
	site string
	// transport trusts the proxy and the local GitHub.
	transport http.RoundTripper
	// backend is the service to which the proxy sends requests.
	backend atomic.Pointer[url.URL]
}

// pagesSetup is what differs between such worlds.
type pagesSetup struct {
	yaml string
	// prefix is the public URL's path, which the proxy takes off.
	prefix string
	tls    bool
}

// startPages starts a world's service with the pages on.
func startPages(t *testing.T, s pagesSetup) *pagesWorld {
	t.Helper()
	w := newPages(t, s)
	w.routeTo(w.serve())
	return w
}

// newPages is [startPages] without the service.
func newPages(t *testing.T, s pagesSetup) *pagesWorld {
	t.Helper()
	t.Parallel()
	w := &pagesWorld{world: newWorld(t, setup{})}
	proxy := httptest.NewUnstartedServer(http.StripPrefix(s.prefix, &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(w.backend.Load()) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}))
	if s.tls {
		proxy.StartTLS()
	} else {
		proxy.Start()
	}
	t.Cleanup(proxy.Close)
	w.site, w.transport = proxy.URL+s.prefix, besideHub(w.hub, proxy.Client().Transport)
	w.hub.EditApp(func(app *fakehub.App) { app.CallbackURLs = []string{w.site + web.CallbackPath} })
	w.hub.AddPerson(stranger)
	w.configure(setup{
		yaml:   "public_url: " + w.site + "\n" + cmp.Or(s.yaml, fixer("echo mended")),
		github: fmt.Sprintf("client_id: %s\n  client_secret: %q", fakehub.ClientID, w.hub.ClientSecret()),
	})
	return w
}

// stranger can sign in, and has access to nothing.
const stranger = "stranger"

func (w *pagesWorld) routeTo(service string) {
	backend, err := url.Parse(service)
	w.must(err)
	w.backend.Store(backend)
}

func (w *pagesWorld) anonymous() *visitor { return newVisitor(w.tb, w.transport, w.site) }

func (w *pagesWorld) as(login string) *visitor {
	w.tb.Helper()
	return signIn(w.tb, w.transport, w.site, login)
}

// besideHub returns a transport that reaches the local GitHub, and leaves the rest to other.
func besideHub(hub *fakehub.Hub, other http.RoundTripper) http.RoundTripper {
	return splitTransport{hub.Client().Transport, other}
}

type splitTransport struct{ hub, other http.RoundTripper }

func (t splitTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Hostname() == fakehub.Host {
		return t.hub.RoundTrip(r)
	}
	return t.other.RoundTrip(r)
}
