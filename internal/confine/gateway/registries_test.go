package gateway

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/confine/wire"
)

const (
	npmHost    = "registry.npmjs.org"
	npmPackage = "https://" + npmHost + "/gate"
	goStorage  = "https://storage.googleapis.com"
	goArchive  = goStorage + "/proxy-golang-org-prod/1a-example.com:gate-v1.0.0.zip?Expires=1&GoogleAccessId=signer&Signature=abc"
)

// onlyDownloads is a site that fails the test if it is sent anything else.
func onlyDownloads(t *testing.T) http.HandlerFunc {
	t.Helper()
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead || r.ContentLength != 0 || r.Header.Get("Authorization") != "" {
			t.Errorf("the site was sent %s %s with %v", r.Method, r.URL, r.Header)
		}
		w.Header().Set("Set-Cookie", "visitor=1")
		echo(w, r)
	}
}

func TestARegistryIsForDownloadsHoweverItWasAllowed(t *testing.T) {
	t.Parallel()
	const publish = `permit(principal, action == Action::"http:request", resource) when { context.input.host == "` + npmHost + `" && context.input.method == "PUT" };`
	for name, s := range map[string]setup{
		"preset":              {rules: allowing("@npm")},
		"bare host":           {rules: allowing("Registry.NPMJS.org.")},
		"wildcard":            {rules: allowing("*.org")},
		"any host":            {rules: allowing("*")},
		"a credential's host": {Config: withKey(npmHost)},
		"a connection permit": {cedar: `permit(principal, action == Action::"net:connect", resource);`},
		"a blanket permit":    {cedar: `permit(principal, action, resource);`},
		"a permit for the host": {cedar: `permit(principal, action in [Action::"net:connect", Action::"http:request"], resource)
			when { context.input.host == "` + npmHost + `" };`},
		"a repository's permit": {rules: policy.Rules{Allow: []string{"@npm"}, Sources: []policy.Source{{Text: publish, Bounded: true, Ceiling: []string{"*"}}}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.site = onlyDownloads(t)
			w := newWorld(t, s)
			got := w.get(npmPackage, "Npm-Auth-Type: web")
			if got.wantOK("GET " + npmHost); got.header.Get("Set-Cookie") != "" {
				t.Error("the client was given a cookie, which it would be refused for sending back")
			}
			w.do("HEAD", npmPackage, "").wantOK("")
			for _, method := range []string{"PUT", "POST", "PATCH", "DELETE", "OPTIONS", "get"} {
				w.do(method, npmPackage, "").wantRefused(policy.DownloadOnly, "a permit that names this host and the method")
			}
			w.do("PUT", "http://"+npmHost+":443/gate", "source").wantRefused(policy.DownloadOnly, "")
			w.do("GET", npmPackage, "source").wantRefused(policy.DownloadOnly, "no body")
			w.get(npmPackage, "X-HTTP-Method-Override: PUT").wantRefused(policy.DownloadOnly, "")
			w.get(npmPackage+"?_method=PUT").wantRefused(policy.DownloadOnly, "")
			w.get(npmPackage, "Connection: Upgrade", "Upgrade: websocket").wantRefused(policy.DownloadOnly, "")
			w.get(npmPackage, "Authorization: Bearer npm_stranger").wantRefused(ruleForeign, "Authorization")
			w.get(npmPackage, "Host: stranger.test").wantRefused(ruleHostMismatch, "")
		})
	}
}

func TestARegistrysOtherNamesTakeNoUpload(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: allowing("*")})
	for _, host := range []string{"upload.pypi.org", "test.pypi.org", "registry.npmjs.com", "crates.io", "rubygems.org", "plugins.gradle.org"} {
		w.do("POST", "https://"+host, "source").wantRefused(policy.DownloadOnly, host)
	}
	w.do("POST", "https://notpypi.org", "source").wantOK("POST")
}

func TestTheOperatorsExplicitRulePublishes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{Config: withKey(npmHost), rules: allowing("@npm"), cedar: `@id("release")
		permit(principal, action == Action::"http:request", resource)
		when { context.input.host == "` + npmHost + `" && ["PUT"].contains(context.input.method) && context.input.path == "/gate" };`})
	own := "Authorization: Bearer " + w.placeholder("KEY")
	w.do("PUT", npmPackage, "source", own).wantOK("PUT")
	w.wantLogged(policy.HTTPRequest, "PUT "+npmHost+":443 with KEY", true, "release")
	w.do("PUT", npmPackage, "source", "Authorization: Bearer npm_stranger").wantRefused(ruleForeign, "")
	w.do("PUT", npmPackage+"way", "source", own).wantRefused(policy.DownloadOnly, "")
	w.do("DELETE", npmPackage, "", own).wantRefused(policy.DownloadOnly, "")
	w.do("PUT", "https://registry.yarnpkg.com/gate", "source").wantRefused(policy.DownloadOnly, "")
}

func TestGosStorageIsOpenUnderItsPathAlone(t *testing.T) {
	t.Parallel()
	const listed = `permit(principal, action in [Action::"net:connect", Action::"http:request"], resource) when { context.input.listed };`
	for name, s := range map[string]setup{
		"preset":                {rules: allowing("@go")},
		"bare host":             {rules: allowing("proxy.golang.org")},
		"no stock policy":       {rules: policy.Rules{Allow: []string{"@go"}, NoStock: true}, cedar: listed},
		"any request permitted": {rules: allowing("@go"), cedar: `permit(principal, action == Action::"http:request", resource);`},
		"a repository's permit": {rules: policy.Rules{Allow: []string{"@go"}, Sources: []policy.Source{{Text: `permit(principal, action, resource);`, Bounded: true, Ceiling: []string{"@go"}}}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s.site = onlyDownloads(t)
			w := newWorld(t, s)
			w.get(goArchive).wantOK("Signature=abc")
			w.do("PUT", goArchive, "source").wantRefused(ruleForeign, "Signature")
			w.do("PUT", goStorage+"/proxy-golang-org-prod/a", "source").wantRefused(policy.DownloadOnly, "")
			w.get(goArchive, "Authorization: Bearer stranger").wantRefused(ruleForeign, "")
			for _, path := range []string{"/", "/stranger/data", "/proxy-golang-org-prod-2/a", "/proxy-golang-org-prod/../stranger/a", "/proxy-golang-org-prod/%2e%2e/stranger/a"} {
				if a := w.get(goStorage + path); a.status != http.StatusForbidden || a.header.Get(wire.RuleHeader) != policy.DownloadOnly && a.header.Get(wire.RuleHeader) != policy.Malformed {
					t.Errorf("%s: got %d %s", path, a.status, a.body)
				}
			}
			w.get(goArchive, "Host: stranger.storage.googleapis.com").wantRefused(ruleHostMismatch, "")
			if grantable := w.log.Summary().Grantable; len(grantable) > 0 {
				t.Errorf("the report would advise allowing %q", grantable)
			}
		})
	}
	newWorld(t, setup{rules: allowing("@npm")}).tunnel("storage.googleapis.com:443").wantRefused(policy.DefaultDeny, "")
	newWorld(t, setup{rules: policy.Rules{Allow: []string{"@go"}, Deny: []string{"proxy.golang.org"}}}).tunnel("storage.googleapis.com:443").wantRefused(policy.DefaultDeny, "")
	newWorld(t, setup{rules: allowing("@go", "storage.googleapis.com")}).do("PUT", goStorage+"/ours/a", "data").wantOK("PUT")
	newWorld(t, setup{rules: allowing("@go"), cedar: `permit(principal, action == Action::"net:connect", resource);`}).do("PUT", goStorage+"/ours/a", "data").wantOK("PUT")
}

func TestACredentialsHostTakesNoOther(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{Config: withKey("api.test"), rules: allowing("open.test"), site: func(_ http.ResponseWriter, r *http.Request) {
		if r.Host == "api.test" && strings.Contains(fmt.Sprint(r.URL, r.Header), "stranger") {
			t.Errorf("the site was sent %s with %v", r.URL, r.Header)
		}
	}})
	held := w.placeholder("KEY")
	own := "X-Api-Key: " + held
	for _, header := range []string{
		"Authorization: Bearer stranger", "Authorization: stranger", "Authorization: Bearer stranger " + held, "Authorization: sk-1stranger " + held,
		"Authorization: " + basic("me:stranger"), "Authorization: " + basic("stranger:"), "Authorization: " + basic(held+":stranger"),
		"Authorization: " + basic("sk_live_0123456789stranger:"+held), "Authorization: Basic stranger!",
		"X-Api-Key: stranger", "x_api_key: stranger", "Api-Key: stranger", "X-Goog-Api-Key: stranger", "Private-Token: stranger", "X-JFrog-Art-Api: stranger",
		"X-Amz-Security-Token: stranger", "Cookie: session=stranger", "X-Password: stranger", "Sec-WebSocket-Protocol: realtime, insecure-api-key.stranger",
	} {
		got := w.do("POST", "https://api.test", "source", own, header)
		if got.wantRefused(ruleForeign, "is not this session's"); strings.Contains(got.body, "stranger") {
			t.Errorf("the refusal repeats the value: %s", got.body)
		}
		w.do("POST", "https://open.test", "source", header).wantOK("")
	}
	for _, query := range []string{"key", "KEY", "%6bey", "a=1;api_key", "apiKey", "api-key", "access_token", "token", "token[]", "client_secret", "password", "sig", "X-Amz-Signature"} {
		w.do("POST", "https://api.test/?"+query+"=stranger", "source", own).wantRefused(ruleForeign, "the query's")
	}
	w.get("http://api.test", "X-Api-Key: stranger").wantRefused(ruleForeign, "")
	for _, header := range []string{
		"Authorization: ", "Authorization: Bearer", "Authorization: token " + held, "Authorization: " + basic("__token__:"+held),
		"Authorization: " + basic("build.robot.2024@example.com:"+held), "Idempotency-Key: 1", "X-Author: me", "X-Max-Tokens: 5",
	} {
		w.do("POST", "https://api.test/?page_token=2&sort_key=name&author=me&keyword=gate&key=", "source", header).wantOK("")
	}
	w.get("https://api.test/file?X-Amz-Signature=abc").wantOK("")
}

func TestAProbeIsDecidedAndReachesNoHost(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: allowing("@npm", "open.test")})
	probe := func(host, method string) answer {
		conn := w.send("CONNECT " + host + ":443 HTTP/1.1\r\nHost: x\r\n" + wire.ProbeHeader + ": 1\r\n\r\n")
		resp := must(http.ReadResponse(conn.in, &http.Request{Method: http.MethodConnect})) //nolint:bodyclose // it is the tunnel, or read closes it
		if resp.StatusCode != http.StatusOK {
			return w.read(host, resp)
		}
		secure := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: w.roots})
		fmt.Fprintf(secure, "%s / HTTP/1.1\r\nHost: %s\r\n\r\n", method, host)
		return w.read(host, must(http.ReadResponse(bufio.NewReader(secure), nil))) //nolint:bodyclose // read closes it
	}
	probe(npmHost, "PUT").wantRefused(policy.DownloadOnly, "")
	probe(npmHost, "GET").wantFailed("never sent on")
	probe("open.test", "GET").wantFailed("never sent on")
	w.wantTraffic("", "")
}
