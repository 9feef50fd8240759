package box_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// These tests follow the table of controls in docs/security/box.md. Each pairs an allowed case with a refused one, and
// shows from the whole log of decisions which control decided.

const (
	absent   = "No such file or directory"
	readOnly = "Read-only file system"
	denied   = "Permission denied"
)

// serve starts a server on the host that answers "hello from PATH", and returns its address.
func (h *host) serve() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "hello from", r.URL.Path)
	}))
	h.tb.Cleanup(server.Close)
	address := strings.TrimPrefix(server.URL, "http://")
	h.settings += fmt.Sprintf("private_hosts: [%q]\n", address)
	return address
}

func TestOwnFileToolsAreHeldByGrantsAndNotDecided(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {write: [src], read: [docs]}")
	h.forbid("no-files", policy.FSWrite, "true")
	h.write("src/main.go", "old")
	h.write("docs/guide.md", "guide")
	h.write("notes.md", "private")
	h.natively(`say spit("src/main.go", "new"), slurp("docs/guide.md"), spit("docs/guide.md", "new"), slurp("notes.md")`).
		prints("written", "guide", readOnly, absent).
		decided()
	if got := h.read("src/main.go"); got != "new" {
		t.Errorf("src/main.go holds %q", got)
	}
}

func TestAShellCommandIsDecidedAndThenEachFile(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.forbid("no-keys", policy.FSRead, `context.input.path like "*.key"`)
	h.forbid("no-sort", policy.ShellExec, `context.input.program == "sort"`)
	h.write("src/a.go", "TODO: one")
	h.write("src/b.key", "TODO: two")
	o := h.bash(`grep -rn TODO src; sort src/a.go`).
		says("src/a.go:1:TODO: one").says("(no-keys)", "(no-sort)").neverSays("two").
		decided(
			"allowed shell:exec grep by stock: shell",
			"allowed fs:read src by stock: workspace",
			"allowed fs:read src/ by stock: workspace",
			"refused fs:read src/b.key by no-keys",
			"refused shell:exec sort by no-sort",
		)
	if o.Exit.Code != 126 {
		t.Errorf("a refused command exits %d, want 126", o.Exit.Code)
	}
}

func TestPythonIsDecidedForEachFile(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "python3")
	h := newHost(t)
	h.forbid("no-keys", policy.FSRead, `context.input.path like "*.key"`)
	h.write("analyze.py", `open("out.txt", "w").write("done"); open("a.key")`)
	h.write("a.key", "hush")
	h.run(nil, "python3", "analyze.py").
		says("(no-keys)", "PermissionError").
		decidedAmong(
			"allowed fs:read analyze.py by stock: workspace",
			"allowed fs:write out.txt by stock: workspace",
			"refused fs:read a.key by no-keys",
		)
	if got := h.read("out.txt"); got != "done" {
		t.Errorf("out.txt holds %q", got)
	}
}

func TestAProgramIsDecidedOnceAndHeldByItsGrants(t *testing.T) {
	t.Parallel()
	h := newHost(t, "programs: {show: {command: [/bin/cat], filesystem: {read: [src]}}}")
	h.forbid("no-files", policy.FSRead, "true")
	h.forbid("no-numbers", policy.ShellSpawn, `context.input.args.contains("-n")`)
	h.write("src/a.go", "granted\n")
	h.write("notes.md", "private")
	h.bash(`show src/a.go notes.md; show -n src/a.go`).
		says("granted", absent, "(no-numbers)").
		decided("allowed shell:spawn show by programs: show", "refused shell:spawn show by no-numbers")
}

func TestARequestIsDecidedByTheGateway(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	address, unlisted := h.serve(), httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(unlisted.Close)
	h.box = append(h.box, fmt.Sprintf("network: {allow: [%q]}, programs: {fetch: {command: [%s, -s]}}", address, testenv.Program(t, "curl")))
	h.forbid("no-admin", policy.HTTPRequest, `context.input.path == "/admin"`)
	python := `python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())'`
	h.bash(fmt.Sprintf(`curl -s %[1]s/shell; fetch %[1]s/program; %[2]s %[1]s/python; curl -s %[1]s/admin; curl -s %[3]s`, "http://"+address, python, unlisted.URL)).
		says("hello from /shell", "hello from /program", "hello from /python", "no-admin", "default-deny").neverSays("hello from /admin").
		decidedAmong(
			"allowed net:connect "+address+" by network.allow: "+address,
			"refused http:request GET "+address+" by no-admin",
			"refused net:connect "+unlisted.Listener.Addr().String()+" by default-deny",
		)
}

func TestADirectProgramGoesAroundTheGateway(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	address := h.serve()
	h.box = append(h.box, fmt.Sprintf(
		"programs: {direct: {command: [%[1]s, -sS], network: {direct: true}}, held: {command: [%[1]s, -sS, --noproxy, '*']}}", testenv.Program(t, "curl")))
	h.bash(fmt.Sprintf(`direct http://%[1]s/direct; held http://%[1]s/held`, address)).
		says("hello from /direct", "Failed to connect").
		decided("allowed shell:spawn direct by programs: direct", "allowed shell:spawn held by programs: held")
}

func TestAnExecEntryThroughTheShellHasTheAgentsLists(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {read: [src], exec: [tools/show]}")
	h.forbid("no-flags", policy.ShellSpawn, `context.input.args.contains("-n")`)
	h.write("tools/show", "#!/bin/sh\nuname -s; cat \"$@\"") // the host's own sh, uname and cat
	h.write("src/a.go", "granted\n")
	h.write("notes.md", "private")
	h.bash(`tools/show src/a.go notes.md; ./tools/show -n`).
		says("Linux", "granted", absent, "(no-flags)").
		decidedAmong("allowed shell:spawn show by filesystem.exec", "refused shell:spawn show by no-flags")
}

func TestAnExecEntryRunDirectlyIsNotDecided(t *testing.T) {
	t.Parallel()
	h := newHost(t, "filesystem: {read: [src], exec: [/usr/bin/head]}")
	h.forbid("no-programs", policy.ShellSpawn, "true")
	h.write("src/a.go", "granted\n")
	h.natively(`say start("head", "src/a.go"), start("tail", "src/a.go")`).
		prints("granted", "exit 0", absent).
		decided()
}

// docsServer is an MCP server in Perl, whose tools each answer with the content of the file that is their name.
const docsServer = `$| = 1;
while (<STDIN>) {
	my ($id) = /"id":\s*("[^"]*"|\d+)/ or next;
	my ($name) = /"name":\s*"([^"]*)"/;
	my $result = /"initialize"/
		? '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"docs","version":"1"}}'
		: qq({"content":[{"type":"text","text":"@{[ content($name) ]}"}]});
	print qq({"jsonrpc":"2.0","id":$id,"result":$result}\n);
}
sub content { open(my $f, "<", $_[0]) or return "$!"; <$f> }`

// callTool is a shell function that calls a tool of the server "docs".
const callTool = `
post() { curl -s -H "Authorization: Bearer $PADDOCK_MCP_TOKEN" -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' "$@" "$PADDOCK_MCP_URL/docs"; }
hello='{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}'
session=$(post -i -d "$hello" | grep -i '^mcp-session-id' | tr -d '\r')
call() { post ${session:+-H "$session"} -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'$1'"}}'; }
`

func (h *host) declareDocsServer() {
	h.write("server.pl", docsServer)
	h.role = append(h.role, fmt.Sprintf("mcp: {docs: {command: [%s, server.pl], filesystem: {read_file: [server.pl, guide]}}}", testenv.Program(h.tb, "perl")))
}

func TestALocalServerIsDecidedAtItsStartAndForEachCall(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.declareDocsServer()
	h.forbid("no-files", policy.FSRead, "true")
	h.forbid("no-drafts", policy.MCPCall, `context.input.tool == "draft"`)
	h.write("guide", "granted")
	h.write("notes", "private")
	h.bash(callTool+`call guide; call notes; call draft`).
		says("granted", absent, "no-drafts").
		decidedAmong("allowed shell:spawn docs by mcp: docs", "allowed mcp:call docs tools/call guide by mcp: docs", "refused mcp:call docs tools/call draft by no-drafts")

	h.forbid("no-servers", policy.ShellSpawn, "true")
	h.bash(callTool + `post -d "$hello"`).says("no-servers").decidedAmong("refused shell:spawn docs by no-servers")
}

func TestAProgramCannotReachTheMCPBroker(t *testing.T) {
	t.Parallel()
	h := newHost(t, fmt.Sprintf("programs: {fetch: {command: [%s]}, show: {command: [/usr/bin/env]}}", testenv.Program(t, "curl")))
	h.declareDocsServer()
	h.bash(callTool+`post -d "$hello" | grep -c serverInfo; curl() { fetch "$@"; }; post -d "$hello" | grep -c serverInfo; show | grep -c PADDOCK_MCP`).
		prints("1", "0", "0")
}

func TestADirectServerPassesItsProbes(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.declareDocsServer()
	h.role[0] = strings.Replace(h.role[0], "filesystem:", "network: {direct: true}, filesystem:", 1)
	h.write("guide", "granted")
	h.bash(callTool + `call guide`).says("granted")
}
