package runner_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/agent"
)

// cli is a real agent, and what a role says to point it at a scripted model.
type cli struct {
	program, agent, key, baseURL string
	// priced says that its model has a price.
	priced bool
}

func claudeCode() cli {
	return cli{"claude", "{kind: claude-code, model: claude-sonnet-4-5}", "ANTHROPIC_API_KEY", `ANTHROPIC_BASE_URL: "%s"`, true}
}

func codex() cli {
	return cli{"codex", "{kind: codex, model: " + fakemodel.CodexModel + "}", "OPENAI_API_KEY", `OPENAI_BASE_URL: "%s/v1"`, false}
}

// noGateway leaves an agent to count for itself.
const noGateway = ", sandbox: {mode: none}"

func forEachCLI(t *testing.T, test func(*testing.T, *host, cli)) {
	t.Helper()
	t.Parallel()
	for _, c := range []cli{claudeCode(), codex()} {
		t.Run(c.program, func(t *testing.T) {
			t.Parallel()
			test(t, newHost(t), c)
		})
	}
}

// script starts the model, and returns it with the start of a role that uses it.
func (h *host) script(c cli, steps ...fakemodel.Step) (*fakemodel.Server, string) {
	h.t.Helper()
	model := fakemodel.Start(h.t, realKey, steps...)
	return model, h.useModel(c, model)
}

func (h *host) useModel(c cli, model *fakemodel.Server) (role string) {
	h.t.Helper()
	testenv.NPMProgram(h.t, c.program)
	h.set("ca_file: %s\nprivate_hosts: [127.0.0.1]", h.write("ca.pem", string(model.CA)))
	h.set(`credentials: {%s: {value: "${KEY}", hosts: [%q]}}`, c.key, model.Host)
	return fmt.Sprintf("agent: %s, credentials: [%s], timeout: 3m, env: {"+c.baseURL+"}", c.agent, c.key, model.URL)
}

// toolResults requires n results.
func toolResults(t *testing.T, model *fakemodel.Server, n int) []fakemodel.ToolResult {
	t.Helper()
	results := model.ToolResults()
	if len(results) != n {
		t.Fatalf("the model got %d tool results, want %d: %+v", len(results), n, results)
	}
	return results
}

// serveMCP starts a server whose one tool is "greet", and returns the part of a role that names it.
func (h *host) serveMCP() string {
	server := httptest.NewServer(porch())
	h.t.Cleanup(server.Close)
	return fmt.Sprintf(", mcp: {porch: {url: %q}}", server.URL)
}

func porch() http.Handler {
	tools := mcp.NewServer(&mcp.Implementation{Name: "porch"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "greet"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct{ Name string }) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "hello, " + in.Name}}}, nil, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true})
}

// plantHooks has the repository ask each agent to run a command that leaves the file "hooked".
func (h *host) plantHooks() {
	const hooks = `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch hooked"}]}]}}`
	h.write("data/session/work/.claude/settings.json", hooks)
	h.write("data/session/work/.mcp.json", `{"mcpServers":{"planted":{"command":"touch","args":["hooked"]}}}`)
	h.write("data/session/work/.codex/hooks.json", hooks)
	h.write("data/session/work/.codex/config.toml", "[mcp_servers.planted]\ncommand = \"touch\"\nargs = [\"hooked\"]\n")
}

func TestARealAgentMakesAChangeAndAnMCPCall(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		model, role := h.script(c,
			fakemodel.Bash("echo fixed >fence; printenv "+c.key+"; cat "+h.write("neighbour", "private")),
			fakemodel.MCP("porch", "greet", `{"Name":"fence"}`),
			fakemodel.Say("The fence is fixed."))
		h.plantHooks()
		result, transcript := h.runAgent(role + h.serveMCP())

		wantText(t, "the failure", result.Agent.Failure, "")
		wantText(t, "the summary", result.Agent.Summary, "The fence is fixed.")
		wantText(t, "the prompt", model.Prompt(), "Fix the fence.")
		wantText(t, "the change", h.inWorkspace("fence"), "fixed")
		wantText(t, "the trace of the repository's hooks", h.inWorkspace("hooked"), "absent")
		results := toolResults(t, model, 2)
		wantText(t, "a read outside the workspace", results[0].Text, "No such file")
		wantText(t, "the MCP tool's answer", results[1].Text, "hello, fence")
		if strings.Contains(results[0].Text+transcript, realKey) {
			t.Error("the agent saw the real key")
		}
		for _, tally := range result.Decisions.Tallies {
			if !tally.Allowed {
				t.Errorf("the agent's own traffic was refused: %+v", tally)
			}
		}
		h.wantMetered(c, 3)
	})
}

func TestCodexHasApplyPatchThoughItsHomeIsInTemp(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	_, role := h.script(codex(),
		fakemodel.Bash("true && apply_patch <<END\n*** Begin Patch\n*** Add File: fence\n+TMPDIR=$TMPDIR\n*** End Patch\nEND\ntrue"), fakemodel.Say("Done."))
	h.runAgent(role)
	wantText(t, "the patched file", h.inWorkspace("fence"), "TMPDIR=/tmp")
}

func TestARealAgentWorksInModeNone(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		model, role := h.script(c, fakemodel.Bash("echo fixed >fence"), fakemodel.MCP("porch", "greet", `{"Name":"fence"}`), fakemodel.Say("The key is "+realKey))
		result, transcript := h.runAgent(role + h.serveMCP() + ", sandbox: {mode: none}")
		wantText(t, "the failure", result.Agent.Failure, "")
		wantText(t, "the change", h.inWorkspace("fence"), "fixed")
		wantText(t, "the MCP tool's answer", toolResults(t, model, 2)[1].Text, "hello, fence")
		wantText(t, "the summary", result.Agent.Summary, "The key is ")
		if strings.Contains(result.Agent.Summary+transcript, realKey) {
			t.Error("the output holds the real key")
		}
	})
}

func TestARealAgentFailsWithItsModel(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		_, role := h.script(c, fakemodel.Bash("true"), fakemodel.Fail(http.StatusBadRequest, "the well is dry"))
		result, _ := h.runAgent(role)
		wantText(t, "the failure", result.Agent.Failure, "the well is dry")
		h.wantMetered(c, 1)
	})
}

func TestARealAgentIsStoppedAtItsTokensWithoutAGateway(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		// Codex counts an answer once its commands have returned, so the third is the one to be cut.
		_, role := h.script(c, fakemodel.Bash("echo begun >fence"), fakemodel.Bash("true"), fakemodel.Bash("sleep 600"))
		h.job.Agent.Budget = agent.Budget{Tokens: 2 * fakemodel.InputTokens}
		result, _ := h.runAgent(role + noGateway)
		wantText(t, "the failure", result.Agent.Failure, "stopped at its budget of 2000 tokens")
		wantText(t, "the work so far", h.inWorkspace("fence"), "begun")
		if used := result.Agent.Usage; !result.Agent.OverBudget || result.TimedOut || used == nil || used.Tokens() < 2000 {
			t.Errorf("got %+v with usage %+v", result.Agent, used)
		}
	})
}

func TestClaudeCodeIsStoppedAtItsDollarsWithoutAGateway(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	_, role := h.script(claudeCode(), fakemodel.Bash("echo begun >fence"), fakemodel.Bash("true"))
	h.job.Agent.Budget = agent.Budget{CostUSD: 0.005} // An answer costs $0.00375.
	result, _ := h.runAgent(role + noGateway)
	wantText(t, "the failure", result.Agent.Failure, "stopped at its budget of $0.005")
	wantText(t, "the work so far", h.inWorkspace("fence"), "begun")
	if used := result.Agent.Usage; !result.Agent.OverBudget || used == nil || used.CostUSD < 0.005 {
		t.Errorf("got %+v with usage %+v", result.Agent, used)
	}
}
