package gateway

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// terminated says whether the gateway, and not the site, answers TLS for a host.
func (w *world) terminated(host string) bool {
	w.Helper()
	conn, _ := w.connect(host + ":443")
	secure := tls.Client(conn, &tls.Config{ServerName: host, RootCAs: w.roots})
	if err := secure.Handshake(); err != nil {
		w.Fatal(err)
	}
	return secure.ConnectionState().VerifiedChains[0][1].Equal(w.gateway.authority.root)
}

func TestRequestRulesTerminateTLSForTheirHostsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{rules: allowing("*.test"), Config: withKey("api.test"), cedar: `
@id("read-only") forbid(principal, action == Action::"http:request", resource)
when { context.input.host == "ruled.test" && (context.input.method != "GET" || context.input.path like "/admin*") };
@id("not-there") forbid(principal, action == Action::"net:connect", resource) when { context.input.host == "off.test" };
@id("extra") permit(principal, action == Action::"net:connect", resource) when { context.input.host == "extra.example" };`})
	for host, want := range map[string]bool{"ruled.test": true, "api.test": true, "other.test": false} {
		if w.terminated(host) != want {
			t.Errorf("%s: terminated is %v", host, !want)
		}
	}
	if !newWorld(t, setup{rules: allowing("*"), Config: Config{Inspect: true}}).terminated("other.test") {
		t.Error("inspect left a host's TLS alone")
	}
	for _, scheme := range []string{"http", "https"} {
		w.get(scheme + "://ruled.test/x").wantOK("/x")
		w.do("POST", scheme+"://ruled.test/x", "").wantRefused("read-only", "sandbox.policy")
		w.get(scheme+"://ruled.test/%61dmin").wantRefused("read-only", "sandbox.policy")
		w.get(scheme+"://ruled.test/x/../admin").wantRefused(policy.Malformed, "write the path without")
		w.do("POST", scheme+"://other.test/x/../y", "").wantOK("POST")
		w.get(scheme + "://extra.example").wantOK("extra.example")
	}
	w.get("http://off.test").wantRefused("not-there", "sandbox.policy")
	w.tunnel("off.test:443").wantRefused("not-there", "sandbox.policy")
}

func TestAPermitForSomeRequestsAdmitsNoOthers(t *testing.T) {
	t.Parallel()
	const rules = `permit(principal, action == Action::"net:connect", resource) when { context.input.host == "a.test" };
permit(principal, action == Action::"http:request", resource) when { context.input.method == "GET" };`
	for _, noStock := range []bool{false, true} {
		w := newWorld(t, setup{rules: policy.Rules{NoStock: noStock}, cedar: rules})
		w.get("https://a.test").wantOK("GET")
		w.do("PUT", "https://a.test", "").wantRefused(policy.DefaultDeny, "no rule permits")
		w.get("http://b.test").wantRefused(policy.DefaultDeny, "b.test")
	}
}

func TestAMarkCutsWhatIsAlreadyOpen(t *testing.T) {
	t.Parallel()
	rules := policy.Rules{Allow: []string{"*.test"}, Files: policy.Files{Workspace: "/w"}}
	w := newWorld(t, setup{rules: rules, Config: withKey("api.test"), cedar: `
@mark("env") permit(principal, action == Action::"fs:read", resource) when { context.input.relative == ".env" };
@id("quiet") forbid(principal, action == Action::"net:connect", resource)
when { context.marks.contains("env") } unless { context.input.host == "model.test" };`,
		site: func(w http.ResponseWriter, r *http.Request) {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}})
	w.serveTCP("7", func(c *net.TCPConn) { _, _ = io.Copy(c, c) })
	raw, _ := w.connect("a.test:7")
	kept, _ := w.connect("model.test:7")
	intercepted, _ := w.connect("api.test:443")
	plain := w.send("GET http://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n")
	must(plain.in.ReadString('\n'))

	w.policy.Decide(policy.Request{Action: policy.FSRead, File: policy.File{Path: "/w/.env"}})
	for _, conn := range []rawConn{raw, intercepted, plain} {
		w.wantClosed(conn)
	}
	w.wantLogged(policy.NetConnect, "a.test:7", false, "quiet")
	w.tunnel("a.test:7").wantRefused("quiet", "forbidden")
	fmt.Fprintln(kept, "still here")
	if line, err := kept.in.ReadString('\n'); line != "still here\n" {
		t.Errorf("the exempt tunnel gave %q, %v", line, err)
	}
}
