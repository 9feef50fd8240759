package runner_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/fake/fakemodel"
)

// allowRequests gives the job a budget of n requests to its model.
func (h *host) allowRequests(n int64) {
	h.job.Meter = meter.New(nil, func(context.Context, meter.Amount) (bool, error) {
		if h.job.Meter.Read().Used.Total().Requests >= n {
			return false, meter.SpentError{Reason: "the well is dry"}
		}
		return true, nil
	})
}

// wantMetered requires that the gateway counted n of the scripted model's answers, and that the agent's own count was dropped.
func (h *host) wantMetered(c cli, n int64) {
	h.t.Helper()
	used := h.job.Meter.Read().Used.Total()
	if used.Requests != n || used.InputTokens != n*fakemodel.InputTokens || used.OutputTokens != n*fakemodel.OutputTokens ||
		used.Estimated || used.CostUSD == 0 || used.CostUnknown == c.priced {
		h.t.Errorf("usage is %+v, want that of %d answers", used, n)
	}
}

func TestARealAgentIsStoppedWhenItsBudgetIsSpent(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		_, role := h.script(c, fakemodel.Bash("echo begun >fence"), fakemodel.Bash("true"))
		h.allowRequests(2)
		result, transcript := h.runAgent(role)
		wantText(t, "the failure", result.Agent.Failure, "stopped because the well is dry")
		wantText(t, "what the agent read", transcript, "(model: budget): the well is dry")
		wantText(t, "the work so far", h.inWorkspace("fence"), "begun")
		if h.wantMetered(c, 2); !result.Agent.OverBudget || result.TimedOut || result.Agent.Usage != nil {
			t.Errorf("got %+v", result.Agent)
		}
	})
}

func TestARealAgentIsOfferedTheProvidersSearchOnlyIfItsRoleHasIt(t *testing.T) {
	for _, granted := range []string{"", "web_search"} {
		t.Run("with "+granted, func(t *testing.T) {
			forEachCLI(t, func(t *testing.T, h *host, c cli) {
				model, role := h.script(c, fakemodel.Say("Done."))
				result, transcript := h.runAgent(role + ", sandbox: {network: {provider_tools: [" + granted + "]}}")
				wantFinished(t, result)
				// Claude Code lists its tools when it starts, and sends the model only the usual ones.
				if offered := slices.Contains(model.ToolTypes(), "web_search") || strings.Contains(transcript, `"WebSearch"`); offered != (granted != "") {
					t.Errorf("a search is offered: %t, among %q", offered, model.ToolTypes())
				}
			})
		})
	}
}

// That model's tools arrive inside its input.
func TestCodexPassesTheGuardWithItsDefaultModel(t *testing.T) {
	t.Parallel()
	h, c := newHost(t), codex()
	c.agent = "{kind: codex}"
	_, role := h.script(c, fakemodel.Say("Done."))
	result, _ := h.runAgent(role)
	wantFinished(t, result)
}

func TestMetering(t *testing.T) {
	t.Parallel()
	for role, want := range map[string]string{
		"credentials: [ANTHROPIC_API_KEY]":                        "{true true []}",
		"credentials: [ANTHROPIC_API_KEY], sandbox: {mode: none}": "{false false []}",
		"credentials: [ANTHROPIC_API_KEY, LLM_KEY]":               "{true true [LLM_KEY]}",
		"credentials: [NPM_TOKEN]":                                "{true false []}",
		"env: {OPENAI_BASE_URL: 'http://llm.test'}":               "{true true []}",
		"env: {CLAUDE_CODE_USE_VERTEX: '1'}":                      "{true false [CLAUDE_CODE_USE_VERTEX]}",
	} {
		h := newHost(t)
		h.set("credentials: {ANTHROPIC_API_KEY: {%s}, NPM_TOKEN: {%[1]s}, LLM_KEY: {%[1]s, api: other}}", `value: "${KEY}", hosts: [llm.test]`)
		r := h.load(role)
		wantText(t, role, fmt.Sprint(r.Metering(h.job.Role)), want)
	}
}
