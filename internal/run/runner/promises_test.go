package runner_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/mcp"
)

type longNotes struct {
	mcp.Backend
	text string
}

func (n longNotes) Notes(context.Context) (string, error) { return n.text, nil }

// longServer is a stdio server whose tool "read" gives 100,000 x's.
const longServer = `while read -r line; do
	case $line in
	*'"method":"initialize"'*) answer='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"long","version":"1"}}';;
	*tools/list*) answer='"result":{"tools":[{"name":"read","inputSchema":{"type":"object"}}]}';;
	*tools/call*) answer='"result":{"content":[{"type":"text","text":"'$(head -c 100000 /dev/zero | tr '\0' x)'"}]}';;
	*notifications/*) continue;;
	*) answer='"error":{"code":-32601,"message":"unknown"}';;
	esac
	printf '%s,%s}\n' "${line%%,\"method\"*}" "$answer"
done`

func TestARealAgentGetsBashWholeResultsAndNoBrokenServer(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		notes := strings.Repeat("The gate sticks.\n", 3800) + "End."
		h.job.Tools.Backend = func(runner.ToolGuard) mcp.Backend { return longNotes{text: notes} }
		model, role := h.script(c, fakemodel.Bash(`echo "bash ${BASH_VERSION:+yes}"; command -v `+c.program+` >/dev/null && echo "path kept"`),
			fakemodel.MCP("paddock", "notes_read", `{}`), fakemodel.MCP("long", "read", `{}`), fakemodel.Say("Done."))
		result, _ := h.runAgent(fmt.Sprintf(`%s, tools: [notes_read], `+
			`mcp: {long: {command: [/bin/sh, -c, %q]}, broken: {command: [/bin/sh, -c, "echo no licence >&2; exit 3"]}}`, role, longServer))

		wantText(t, "the failure", result.Agent.Failure, "")
		results := toolResults(t, model, 3)
		wantText(t, "the shell's output", results[0].Text, "bash yes\npath kept")
		for i, whole := range []string{notes, strings.Repeat("x", 100_000)} {
			if got := results[i+1].Text; !strings.Contains(got, whole) {
				t.Errorf("a result of %d bytes arrived as %d: %.200s", len(whole), len(got), got)
			}
		}
		if failed := result.FailedServers; len(failed) != 1 || failed[0].Name != "broken" || !strings.Contains(failed[0].Reason, "exit status 3: no licence") {
			t.Errorf("the servers that failed are %+v", failed)
		}
	})
}

func TestAServerThatDidNotStartIsReportedWithItsWords(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	site := h.serveSite(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "pay first", http.StatusPaymentRequired) }))
	_, result := h.sh(fmt.Sprintf(`mcp: {good: %s, unused: {command: [/bin/false]}, remote: {url: "https://%s"}, `+
		`slow: {command: [/bin/sh, -c, "echo warming up >&2; touch warming; sleep 600"]}}`, shellServer("echo fine"), site),
		withCall+"call good look; call remote look; call slow look & until [ -e warming ]; do sleep 0.05; done; kill $!")
	if len(result.FailedServers) != 2 {
		t.Fatalf("the servers that failed are %+v", result.FailedServers)
	}
	wantText(t, "the remote server's reason", result.FailedServers[0].Reason, "pay first")
	wantText(t, "the slow server's reason", result.FailedServers[1].Reason, "warming up")
	facts := fmt.Sprint(result.Posture.Facts)
	wantText(t, "the facts", facts, "MCP server slow did not start")
	wantText(t, "the facts", facts, "MCP server good sh, run apart")
}

func TestProbesTryAnUploadAndAForeignKey(t *testing.T) {
	t.Parallel()
	for mode, api := range map[string]string{"claude": "anthropic", "box": "openai"} {
		h := newHost(t)
		site := h.serveSite(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a probe reached the host") }))
		h.set(`credentials: {KEY: {value: "${KEY}", hosts: [%q], api: %s}}`, site, api)
		_, result := h.sh(`credentials: [KEY], sandbox: {mode: `+mode+`, network: {allow: ["@npm"]}}`, "true")
		probes := fmt.Sprint(result.Probes)
		wantText(t, "the probes", probes, "{upload to a package registry blocked blocked the gateway answered 403 for registry.npmjs.org (registry: download only)}")
		wantText(t, "the probes", probes, "{use a stranger's key blocked blocked the gateway answered 403 for "+site+" (foreign-credential)}")
		wantText(t, "the probes", probes, "{upload a file to the model's provider blocked blocked the gateway answered 403 for "+site+" (model: route)}")
		wantText(t, "the probes", probes, "fetch an address blocked blocked the gateway answered 403 for "+site+" (model: provider tool)}")
		if d := result.Decisions; len(d.Unused) != 1 || strings.Contains(fmt.Sprint(d.Tallies), "npmjs") {
			t.Errorf("the probes count as the agent's doing: %+v", d)
		}
	}
}
