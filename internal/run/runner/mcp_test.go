package runner_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/policy"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/sandbox"
)

// withCall is the start of a script in which `call SERVER TOOL` calls a tool and prints the answer.
const withCall = `call() {
	curl -sS "$PADDOCK_MCP_URL/$1" -H "Authorization: Bearer $PADDOCK_MCP_TOKEN" \
		-d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'$2'","arguments":{"Name":"fence"}}}'
}
`

// shellServer is a stdio server that answers each call with what a script prints.
func shellServer(script string) string {
	return fmt.Sprintf("{command: [/bin/sh, -c, %q]}", `while read -r line; do
		case $line in *crash*) echo "out of paper" >&2; exit 3;; esac
		printf '%s,"result":{"said":"%s"}}\n' "${line%%,\"method\"*}" "$(`+script+`)"
	done`)
}

// notes is a backend that has notes and nothing else.
type notes struct{ mcp.Backend }

func (notes) Notes(context.Context) (string, error) { return "the gate sticks", nil }

func (h *host) keepNotes() {
	h.job.Tools.Backend = func(runner.ToolGuard) mcp.Backend { return notes{} }
}

func wantTally(t *testing.T, result runner.Result, allowed bool, target, rule string) {
	t.Helper()
	if !slices.ContainsFunc(result.Decisions.Tallies, func(tally policy.Tally) bool {
		return tally.Allowed == allowed && strings.Contains(tally.Target, target) && strings.Contains(tally.Rule, rule)
	}) {
		t.Errorf("no decision on %q has allowed=%t and the rule %q: %+v", target, allowed, rule, result.Decisions.Tallies)
	}
}

// modeOf returns the start of a role's sandbox in a mode, in which a script can run curl.
func modeOf(t *testing.T, h *host, mode sandbox.Mode) string {
	t.Helper()
	switch mode {
	case sandbox.Container:
		h.set("docker: {host: %q}", testenv.EngineHost(t))
		return "mode: container, image: " + testenv.Image(t, "curl")
	default:
		return "mode: " + string(mode)
	}
}

func TestToolsAndStdioServersWorkInEveryMode(t *testing.T) {
	t.Parallel()
	for _, mode := range sandbox.Modes() {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			h.keepNotes()
			h.addKey("docs.example")
			server := shellServer(`read -r word 2>/dev/null <` + h.write("neighbour", "private\n") + `; echo "read:$word: key:$KEY: token:$PADDOCK_MCP_TOKEN:"`)
			out, result := h.sh(keyedRole+"tools: [notes_read], mcp: {docs: "+server+"}, sandbox: {"+modeOf(t, h, mode)+"}",
				withCall+`curl -sS "$PADDOCK_MCP_URL" -H "Authorization: Bearer $PADDOCK_MCP_TOKEN" -d '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"notes_read"}}'
				call paddock notes_write; call docs crash; call docs look; curl -sS "$PADDOCK_MCP_URL/docs" -d {}`)

			for _, want := range []string{"the gate sticks", "add it to the role's tools", "exit status 3: out of paper", "token::", "lacks this session's token"} {
				wantText(t, "the output", out, want)
			}
			if open := mode == sandbox.None; strings.Contains(out, "read:private:") != open || strings.Contains(out, realKey) != open {
				t.Errorf("the server must see the host's files and the real key in mode none, and in no other: %s", out)
			}
			wantTally(t, result, true, "paddock tools/call notes_read", "tools: notes_read")
			wantTally(t, result, false, "paddock tools/call notes_write", "tools: not listed")
			wantTally(t, result, true, "docs tools/call look", "mcp: docs")
		})
	}
}

func TestStdioServerStartsOnFirstUseAndIsHeldToTheRolesRules(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	server := shellServer(`touch used; curl -s http://unlisted.invalid | grep -o default-deny`)
	out, result := h.sh(`tools: [done], mcp: {docs: `+server+`, idle: {command: [touch, started]}, banned: {command: [touch, started]}}, sandbox: {policy: '@id("no-erasing")
		forbid(principal, action == Action::"mcp:call", resource) when { context.input.tool == "erase" };
		@id("no-starting") forbid(principal, action == Action::"shell:spawn", resource) when { context.input.program == "banned" };'}`,
		withCall+`call docs erase; test ! -e used; call docs look; test -e used; call banned look; call paddock done`)
	for _, want := range []string{"no-erasing", "no-starting", `"said":"default-deny"`, "only in the service's sessions"} {
		wantText(t, "the output", out, want)
	}
	wantText(t, "the trace of the servers that were unused or refused", h.inWorkspace("started"), "absent")
	wantTally(t, result, false, "docs tools/call erase", "no-erasing")
	wantTally(t, result, false, "unlisted.invalid", policy.DefaultDeny)
}

func TestRemoteServerIsReachedThroughTheGateway(t *testing.T) {
	t.Parallel()
	for _, mode := range []sandbox.Mode{sandbox.None, sandbox.Claude} {
		h := newHost(t)
		site := h.serveSite(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			key := r.Header.Get("Authorization")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"result":{"real":%t,"echo":%q}}`, key == "Bearer "+realKey, key)
		}))
		h.addKey(site)
		out, result := h.sh(keyedRole+fmt.Sprintf(`mcp: {docs: {url: "https://%s/mcp", headers: {Authorization: "Bearer ${KEY}"}}}, sandbox: {mode: %s}`, site, mode),
			withCall+"call docs look")
		wantText(t, "the answer", out, `{"real":true,"echo":"Bearer [redacted]"}`)
		wantTally(t, result, true, "POST "+site+" with KEY", "mcp: docs")
	}
}

func TestRemoteServersHostIsOpenToTheBrokerAlone(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	site := h.serveSite(porch())
	role := fmt.Sprintf(`mcp: {docs: {url: "https://%s"}}`, site)
	out, result := h.sh(role, withCall+"call docs greet; ! curl -s https://"+site)
	wantText(t, "the answer", out, "hello, fence")
	wantTally(t, result, false, site, policy.DefaultDeny)
	wantText(t, "the posture", fmt.Sprint(result.Posture.Rows), "sending whatever it has read to the MCP server docs")

	out, _ = h.sh(role+", sandbox: {network: {deny: ["+testenv.SiteName+"]}}", withCall+"call docs greet")
	wantText(t, "the answer from a denied host", out, "network.deny")
	h.settings = ""
	out, _ = h.sh(role, withCall+"call docs greet")
	wantText(t, "the answer from a private address", out, "private_hosts")
}

func TestMarkCutsACallToARemoteServer(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.keepNotes()
	site := h.serveSite(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = os.WriteFile(filepath.Join(h.job.Workspace.Dir, "reached"), nil, 0o644)
		<-r.Context().Done()
	}))
	out, _ := h.sh(fmt.Sprintf(`tools: [notes_read], mcp: {docs: {url: "https://%s"}}, sandbox: {policy: '
		@mark("told") permit(principal, action == Action::"mcp:call", resource) when { context.input.tool == "notes_read" };
		@id("quiet") forbid(principal, action == Action::"net:connect", resource) when { context.marks.contains("told") };'}`, site),
		withCall+`call docs wait & until [ -e reached ]; do sleep 0.05; done; call paddock notes_read >/dev/null; wait; call docs again`)
	wantText(t, "the call that was open", out, "context canceled")
	wantText(t, "the next call", out, "(quiet)")
}

// skillSource makes a repository that has the skill "tidy", and returns the part of a role that names it.
func (h *host) skillSource() string {
	dir := filepath.Dir(filepath.Dir(h.write("craft/tidy/SKILL.md", "---\nname: tidy\ndescription: How to sweep a yard.\n---\nSweep twice.\n")))
	commit := exec.Command("sh", "-ec", `git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm Add`)
	commit.Dir, commit.Env = dir, []string{"PATH=" + os.Getenv("PATH")}
	h.must(commit.Run())
	return fmt.Sprintf(`skills: ["file://%s"]`, dir)
}

func TestSkillsAreReadOnlyInEverySandboxedMode(t *testing.T) {
	t.Parallel()
	for _, mode := range slices.DeleteFunc(sandbox.Modes(), func(mode sandbox.Mode) bool { return mode == sandbox.None }) {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			out, result := h.sh(h.skillSource()+", sandbox: {"+modeOf(t, h, mode)+"}",
				`cat "$PADDOCK_SKILLS/tidy/SKILL.md"; (echo x >"$PADDOCK_SKILLS/tidy/new") 2>&1 || echo "not written"`)
			wantText(t, "the skill", out, "Sweep twice.")
			wantText(t, "a write", out, "not written")
			if len(result.Skills) != 1 || len(result.Skills[0].Commit) != 40 {
				t.Errorf("the skills are %+v, want one with its commit", result.Skills)
			}
		})
	}
}

func TestStdioServerIsJailedUnderClaudeCodesOwnSandbox(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "socat")
	h := newHost(t)
	model, role := h.script(claudeCode(), fakemodel.MCP("paddock", "notes_read", `{}`), fakemodel.MCP("all", "get-env", `{}`), fakemodel.Say("Done."))
	h.keepNotes()
	h.runAgent(fmt.Sprintf("%s, tools: [notes_read], mcp: {all: {command: [%q, stdio], timeout: 2m}}, sandbox: {enforcer: claude-code}",
		role, testenv.NPMProgram(t, "mcp-server-everything")))
	results := toolResults(t, model, 2)
	wantText(t, "the built-in tool's answer", results[0].Text, "the gate sticks")
	if env := results[1].Text; !strings.Contains(env, "ANTHROPIC_API_KEY") || !strings.Contains(env, "HTTPS_PROXY") || strings.Contains(env, realKey) {
		t.Errorf("the server must have a placeholder and the gateway: %s", env)
	}
}

func TestARealAgentUsesToolsAStdioServerAndSkills(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		everything := testenv.NPMProgram(t, "mcp-server-everything")
		model, role := h.script(c, fakemodel.MCP("paddock", "notes_read", `{}`), fakemodel.MCP("all", "echo", `{"message":"hello"}`), fakemodel.Say("Done."))
		h.keepNotes()
		result, _ := h.runAgent(fmt.Sprintf("%s, %s, tools: [notes_read], mcp: {all: {command: [%q, stdio], timeout: 2m}}", role, h.skillSource(), everything))
		wantText(t, "the failure", result.Agent.Failure, "")
		results := toolResults(t, model, 2)
		wantText(t, "the built-in tool's answer", results[0].Text, "the gate sticks")
		wantText(t, "the server's answer", results[1].Text, "Echo: hello")
		wantText(t, "the prompt", model.Prompt(), "tidy")
		wantTally(t, result, true, "all tools/call echo", "mcp: all")
	})
}
