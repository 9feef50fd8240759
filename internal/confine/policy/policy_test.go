package policy_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

func files() policy.Files {
	return policy.Files{
		Workspace: "/data/s1/work",
		Temp:      []string{"/data/s1/tmp"},
		Read:      []string{"/opt/docs"},
		Write:     []string{"/cache"},
		Hidden:    []string{"/data", "/home/op/.ssh", "/data/s1/work/paddock.yml"},
		Deny:      []string{"/data/s1/work/conf/secrets"},
		DenyWrite: []string{"/data/s1/work/vendor"},
		Protected: func(path string) bool { return strings.HasSuffix(path, "/.git/config") },
	}
}

// build returns a policy with the operator's texts added to rules.
func build(t testing.TB, rules policy.Rules, texts ...string) (*policy.Policy, *policy.Log) {
	t.Helper()
	rules.Files = files()
	for _, text := range texts {
		rules.Sources = append(rules.Sources, policy.Source{File: "paddock.yml", Line: 10, Text: text})
	}
	log := policy.NewLog(nil)
	p, err := policy.New(rules, log)
	if err != nil {
		t.Fatal(err)
	}
	return p, log
}

func endpoint(authority string) policy.Endpoint {
	e, err := policy.ParseEndpoint(authority, 443)
	if err != nil {
		panic(err)
	}
	return e
}

func connect(authority string) policy.Request {
	return policy.Request{Action: policy.NetConnect, Endpoint: endpoint(authority)}
}

func request(method, authority, path string) policy.Request {
	return policy.Request{Action: policy.HTTPRequest, Endpoint: endpoint(authority), HTTP: policy.HTTP{Method: method, Path: path}}
}

func abs(path string) string {
	if strings.HasPrefix(path, "/") {
		return path
	}
	return "/data/s1/work/" + path
}

func file(action policy.Action, path string) policy.Request {
	return policy.Request{Action: action, File: policy.File{Path: abs(path)}}
}

func move(from, to string) policy.Request {
	return policy.Request{Action: policy.FSMove, File: policy.File{Path: abs(from), To: abs(to)}}
}

func command(action policy.Action, program string, args ...string) policy.Request {
	return policy.Request{Action: action, Command: policy.Command{Program: program, Path: "/usr/bin/" + program, Args: args, Dir: "/data/s1/work"}}
}

func call(server, tool string) policy.Request {
	return policy.Request{Action: policy.MCPCall, Call: policy.Call{Server: server, Method: "tools/call", Tool: tool}}
}

func granted(req policy.Request, rule string) policy.Request {
	req.Grant.Rule = rule
	return req
}

// step is a request and its verdict: "+rule" if it is allowed, "-rule" if not.
type step struct {
	req  policy.Request
	want string
}

func expect(t *testing.T, p *policy.Policy, steps ...step) {
	t.Helper()
	for _, s := range steps {
		d := p.Decide(s.req)
		got := "+" + d.Rule
		if !d.Allowed {
			got = "-" + d.Rule
		}
		if got != s.want || d.Allowed != (d.Reason == "") || d.Allowed != (d.Err() == nil) {
			t.Errorf("%s %s: got %s (%s), want %s", d.Action, d.Target, got, d.Reason, s.want)
		}
	}
}

func TestStockPolicy(t *testing.T) {
	p, _ := build(t, policy.Rules{Allow: []string{"*.example.com"}, Deny: []string{"bad.example.com"}})
	expect(t, p,
		step{command(policy.ShellExec, "grep"), "+stock: shell"},
		step{granted(command(policy.ShellSpawn, "git"), "programs: git"), "+programs: git"},
		step{command(policy.ShellSpawn, "nc"), "-default-deny"},
		step{granted(call("docs", "search"), "mcp: docs"), "+mcp: docs"},
		step{call("other", "search"), "-default-deny"},
		step{connect("a.example.com"), "+network.allow: *.example.com"},
		step{connect("example.com"), "-default-deny"},
		step{granted(connect("bad.example.com"), "credentials: KEY"), "-network.deny: bad.example.com"},
		step{file(policy.FSWrite, "main.go"), "+stock: workspace"},
		step{file(policy.FSDelete, "/data/s1/tmp/x"), "+stock: temp"},
		step{file(policy.FSRead, "/opt/docs/a"), "+filesystem.read"},
		step{file(policy.FSWrite, "/opt/docs/a"), "-default-deny"},
		step{file(policy.FSRead, "/opt/docs2"), "-default-deny"},
		step{file(policy.FSWrite, "/cache/a"), "+filesystem.write"},
		step{move("a", "/data/s1/tmp/a"), "+stock: workspace"},
		step{move("a", "/opt/docs/a"), "-default-deny"},
		step{move("/opt/docs/a", "a"), "-default-deny"},
	)
}

func TestNoPermitPassesAHardLimit(t *testing.T) {
	p, _ := build(t, policy.Rules{Deny: []string{"*.bad.test"}}, `@id("all") permit(principal, action, resource);`)
	objected, private := connect("a.test"), connect("a.test")
	objected.Denial = &policy.Denial{Rule: "guard", Reason: "no"}
	private.Addrs = []netip.Addr{netip.MustParseAddr("10.0.0.1")}
	expect(t, p,
		step{file(policy.FSRead, "/etc/passwd"), "+all"},
		step{connect("a.test"), "+all"},
		step{connect("x.bad.test"), "-network.deny: *.bad.test"},
		step{objected, "-guard"},
		step{private, "-private-address"},
		step{file(policy.FSRead, "/data/s2/work/a"), "-hidden-path"},
		step{file(policy.FSRead, "/data/s1/work2"), "-hidden-path"},
		step{file(policy.FSRead, "paddock.yml"), "-hidden-path"},
		step{file(policy.FSRead, "/home/op/.ssh/id"), "-hidden-path"},
		step{move("/home/op", "op"), "-hidden-path"},
		step{move("a", "/home/op/.ssh/config"), "-hidden-path"},
		step{file(policy.FSRead, "conf"), "+stock: workspace"},
		step{file(policy.FSRead, "conf/secrets/a"), "-filesystem.deny: conf/secrets"},
		step{move("conf", "open"), "-filesystem.deny: conf/secrets"},
		step{file(policy.FSRead, "vendor/a"), "+stock: workspace"},
		step{file(policy.FSDelete, "vendor/a"), "-filesystem.deny_write: vendor"},
		step{file(policy.FSRead, ".git/config"), "+stock: workspace"},
		step{move("a", ".git/config"), "-protected-path"},
		step{file(policy.FSRead, "../../s2/work"), "-malformed-target"},
		step{policy.Request{Action: policy.FSRead}, "-malformed-target"},
		step{policy.Request{Action: policy.NetConnect}, "-malformed-target"},
		step{policy.Request{Action: "fs:chmod"}, "-malformed-target"},
	)
}

func TestEveryFactReachesTheRules(t *testing.T) {
	p, _ := build(t, policy.Rules{NoStock: true}, `
@id("exec") permit(principal, action == Action::"shell:exec", resource) when { context.input.program == "rm" &&
  context.input.args.contains("-r") && context.input.command == "rm -r a" && context.input.cwd like "*/work" };
@id("spawn") permit(principal, action == Action::"shell:spawn", resource) when { context.input.path == "/usr/bin/git" && context.input.listed };
@id("read") permit(principal, action == Action::"fs:read", resource) when { context.input.relative == "a/b" && context.input.path like "/data/*" };
@id("move") permit(principal, action == Action::"fs:move", resource) when { context.input.relative_to == "" && context.input.to == "/x" };
@id("net") permit(principal, action == Action::"net:connect", resource) when { context.input.host == "a.test" && context.input.port == 8443 };
@id("http") permit(principal, action == Action::"http:request", resource)
  when { context.input.method == "GET" && context.input.path == "/v1" && context.input.query == "" };
permit(principal, action == Action::"mcp:call", resource)
  when { context.input.server == "docs" && context.input.method == "tools/call" && context.input.tool == "search" };`)
	expect(t, p,
		step{command(policy.ShellExec, "rm", "-r", "a"), "+exec"}, step{command(policy.ShellExec, "ls"), "-default-deny"},
		step{granted(command(policy.ShellSpawn, "git"), "programs: git"), "+spawn"}, step{command(policy.ShellSpawn, "git"), "-default-deny"},
		step{file(policy.FSRead, "a/b"), "+read"}, step{file(policy.FSRead, "a/c"), "-default-deny"},
		step{move("a", "/x"), "+move"}, step{move("a", "b"), "-default-deny"},
		step{connect("A.test.:8443"), "+net"}, step{granted(connect("a.test"), "github"), "-default-deny"},
		step{request("get", "a.test", "/v1"), "+http"}, step{request("PUT", "a.test", "/v1"), "-default-deny"},
		step{call("docs", "search"), "+paddock.yml:19"}, step{call("docs", "drop"), "-default-deny"},
	)
}

func TestForbidWinsAcrossSources(t *testing.T) {
	p, _ := build(t, policy.Rules{Allow: []string{"*"}}, `permit(principal, action, resource);`, `
@id("keep-tests") @reason("tests stay")
forbid(principal, action == Action::"fs:delete", resource) when { context.input.path like "*_test.go" };
@id("read-only") forbid(principal, action == Action::"http:request", resource) unless { context.input.method == "GET" };`)
	push := granted(request("POST", "github.com", "/a/b/git-receive-pack"), "github: own branch")
	push.Action = policy.GitPush
	expect(t, p,
		step{file(policy.FSDelete, "a.go"), "+stock: workspace"},
		step{file(policy.FSDelete, "a_test.go"), "-keep-tests"},
		step{request("GET", "a.test", "/"), "+network.allow: *"},
		step{request("GET", "a.test", "/open/../admin"), "-malformed-target"},
		step{push, "-read-only"},
	)
	if err := p.Decide(file(policy.FSDelete, "a_test.go")).Err(); !strings.Contains(err.Error(), "(keep-tests)") || !strings.HasSuffix(err.Error(), "tests stay") {
		t.Errorf("the refusal reads %q", err)
	}
}

func TestAnEvaluationErrorDenies(t *testing.T) {
	for _, effect := range []string{"forbid", "permit"} {
		p, _ := build(t, policy.Rules{Allow: []string{"*"}}, `@id("overflows") `+effect+`(principal, action == Action::"net:connect", resource)
			when { context.input.port * 4611686018427387904 < 0 };`)
		expect(t, p, step{connect("a.test:1"), "+network.allow: *"}, step{connect("a.test:2"), "-overflows"})
	}
}

func TestARepositoryPermitStopsAtTheCeiling(t *testing.T) {
	p, _ := build(t, policy.Rules{Sources: []policy.Source{{
		Text: `@id("mine") permit(principal, action, resource);`, Bounded: true, Ceiling: []string{"*.ok.test"},
	}}})
	expect(t, p,
		step{connect("a.ok.test"), "+mine"},
		step{connect("other.test"), "-ceiling"},
		step{file(policy.FSRead, "/etc/passwd"), "-ceiling"},
		step{file(policy.FSRead, "/data/key.pem"), "-hidden-path"},
		step{command(policy.ShellSpawn, "nc"), "-ceiling"},
		step{call("other", "x"), "-ceiling"},
	)
	p, _ = build(t, policy.Rules{Sources: []policy.Source{{Text: `permit(principal, action, resource);`, Bounded: true, Ceiling: []string{"*"}}}})
	expect(t, p, step{file(policy.FSRead, "/etc/passwd"), "-ceiling"})
}

func TestInspectsOnlyHostsThatARequestRuleConcerns(t *testing.T) {
	const head = `forbid(principal, action == Action::"http:request", resource) `
	for text, want := range map[string]string{
		`forbid(principal, action == Action::"net:connect", resource);`: "",
		head + `;`: "ab",
		head + `when { context.input.method == "POST" };`:                                                          "ab",
		head + `when { context.input.method == "POST" && context.input.host == "a.test" };`:                        "a",
		head + `when { context.input.method == "POST" || context.input.host == "a.test" };`:                        "ab",
		head + `unless { context.input.host like "a.*" || context.input.path == "/" };`:                            "b",
		head + `unless { context.input.host like "a.*" && context.input.path == "/" };`:                            "ab",
		head + `when { !(["a.test"].contains(context.input.host)) };`:                                              "b",
		head + `when { context.input has method };`:                                                                "ab",
		head + `when { context.input.listed };`:                                                                    "ab",
		`forbid(principal, action, resource) when { action == Action::"fs:read" };`:                                "",
		`forbid(principal, action == Action::"fs:read", resource) when { context.permitted["http:request"] > 1 };`: "ab",
	} {
		p, _ := build(t, policy.Rules{}, text)
		for _, host := range []string{"a", "b"} {
			if got := p.Inspects(endpoint(host + ".test")); got != strings.Contains(want, host) {
				t.Errorf("%s: Inspects(%s.test) = %v", text, host, got)
			}
		}
	}
}

func TestPrivateAddresses(t *testing.T) {
	p, _ := build(t, policy.Rules{Allow: []string{"*"}, Private: []string{"corp.test"}})
	at := func(host string, addrs ...string) policy.Request {
		req := connect(host)
		for _, addr := range addrs {
			req.Addrs = append(req.Addrs, netip.MustParseAddr(addr))
		}
		return req
	}
	for addr := range strings.FieldsSeq(`127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.7 100.64.0.1 224.0.0.1 255.255.255.255
		:: ::1 fe80::1%eth0 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1::`) {
		expect(t, p, step{at("a.test", addr), "-private-address"}, step{at("corp.test", addr), "+network.allow: *"})
	}
	if d := p.Decide(at("a.test", "10.0.0.1", "203.0.113.1", "64:ff9b::203.0.113.1")); len(d.Addrs) != 2 || d.Addrs[0].String() != "203.0.113.1" {
		t.Errorf("may dial %v, want the public addresses only", d.Addrs)
	}
}
