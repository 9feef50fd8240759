package runner_test

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/runner"
)

//go:embed testdata/acp.py
var acpProgram string

// acpAgent returns the start of a role whose agent is testdata/acp.py.
func (h *host) acpAgent(habit, detail string) string {
	testenv.Program(h.t, "/usr/bin/python3")
	return fmt.Sprintf("agent: {kind: acp, command: [/usr/bin/python3, -IS, %s, %s, %q]}", h.write("data/session/work/acp.py", acpProgram), habit, detail)
}

func copilot() cli {
	return cli{
		"copilot", "{kind: acp, command: [copilot, --acp]}", "COPILOT_PROVIDER_API_KEY",
		`COPILOT_PROVIDER_BASE_URL: "%s", COPILOT_PROVIDER_TYPE: anthropic, COPILOT_MODEL: claude-sonnet-4-5, COPILOT_OFFLINE: "true"`, true,
	}
}

func steps(transcript string) (entries []agent.Entry) {
	descriptor, _ := agent.Lookup(agent.ACP)
	for line := range strings.Lines(transcript) {
		entries = descriptor.AppendEntries(entries, []byte(strings.TrimSuffix(line, "\n")))
	}
	return entries
}

// oneMessage is an inbox that has a message from the start.
type oneMessage struct {
	text         string
	taken, heard atomic.Int32
}

func (m *oneMessage) Next(ctx context.Context) (string, bool) {
	if m.taken.Add(1) > 1 {
		<-ctx.Done()
	}
	return m.text, ctx.Err() == nil
}

func (m *oneMessage) Heard() { m.heard.Add(1) }

func TestHowAnACPAgentEnds(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ habit, detail, summary, failure string }{
		{habit: "works", summary: "Done."},
		{habit: "banner", summary: "Done."},
		{habit: "usage", failure: `exited with status 2 before it answered initialize, and printed "Usage: agent [options]"; check that agent.command`},
		{habit: "rubbish", failure: `1000 lines that are not the protocol's, beginning with "\x1b[2J{ loading"`},
		{habit: "floods", failure: "flooded its output"},
		{habit: "pesters", failure: "did not read the answers"},
		{habit: "newer", failure: "speaks version 2 of the Agent Client Protocol"},
		{habit: "sign-in", failure: `asks for a sign-in ("Authentication required")`},
		{habit: "fails", failure: `Internal error {"details": "no such model"}`},
		{habit: "silent", failure: "no word and no action"},
		{"garbles", `"no quota"`, "", "no quota"},
		{"garbles", `{"code": "rate_limit", "message": "no quota"}`, "", "answer to session/prompt could not be read"},
		{"exits", "0", "Half", "the agent ended before it answered session/prompt"},
		{"exits", "3", "Half", "exited with status 3 before it answered session/prompt"},
		{"asks", "fs/read_text_file", "Method not found", ""},
		{"asks", "fs/write_text_file", "Method not found", ""},
		{"asks", "terminal/create", "Method not found", ""},
		{"permission", "reject_once allow_always allow_once", "allow_once", ""},
		{"permission", "reject_once", "cancelled", ""},
		{"stops", "max_tokens", "So far.", "limit of tokens"},
		{"stops", "max_turn_requests", "So far.", "limit of requests"},
		{"stops", "refusal", "So far.", "refused to go on"},
		{"stops", "cancelled", "So far.", "cancelled its turn"},
		{"stops", "bored", "So far.", `unknown reason "bored"`},
	} {
		t.Run(test.habit+" "+test.detail, func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			result, _ := h.runAgent(h.acpAgent(test.habit, test.detail) + ", timeout: 2m")
			wantText(t, "the failure", result.Agent.Failure, test.failure)
			if test.summary != "" && result.Agent.Summary != test.summary {
				t.Errorf("the summary is %q, want %q", result.Agent.Summary, test.summary)
			}
			wantText(t, "the file that it asked Paddock for", h.inWorkspace("made"), "absent")
		})
	}
}

func TestAnACPAgentsTranscriptHasWholeStepsAndNoSecret(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	_, transcript := h.runAgent(h.acpAgent("works", ""))
	want := []agent.Entry{
		{Kind: agent.EntryNote, Subject: "The agent started"},
		{Kind: agent.EntrySaid, Text: "Looking."},
		{Kind: agent.EntryCall, Call: "t", Tool: "Shell", Subject: "ls fence"},
		{Kind: agent.EntryResult, Call: "t", Subject: "three posts"},
		{Kind: agent.EntrySaid, Text: "Done."},
		{Kind: agent.EntryNote, Subject: "The agent finished"},
	}
	if diff := cmp.Diff(want, steps(transcript)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	h.set(`credentials: {KEY: {value: "${KEY}", hosts: [llm.example]}}`)
	result, transcript := h.runAgent(h.acpAgent("tells", "") + ", credentials: [KEY]" + noGateway)
	wantText(t, "the transcript", transcript, "The key is ")
	if strings.Contains(result.Agent.Summary+transcript, realKey) {
		t.Error("a key that came a letter at a time was not removed")
	}
}

func TestAnACPAgentThatSpeaksOnlyStdioGetsTheTools(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"none", "claude"} {
		h := newHost(t)
		h.set("private_hosts: [127.0.0.1]")
		result, _ := h.runAgent(h.acpAgent("stdio", "") + h.serveMCP() + ", timeout: 2m, sandbox: {mode: " + mode + "}")
		wantText(t, "the failure in mode "+mode, result.Agent.Failure, "")
		wantText(t, "the tool's answer in mode "+mode, result.Agent.Summary, "hello, fence")
	}
}

func TestAMessageInterruptsAnACPAgent(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{
		`{"result": {"stopReason": "cancelled"}}`, `{"result": {"stopReason": "end_turn"}}`, `{"error": {"code": -32603, "message": "aborted"}}`,
	} {
		h, inbox := newHost(t), &oneMessage{text: "Paint it green."}
		h.job.Agent.Inbox = inbox
		result, _ := h.runAgent(h.acpAgent("steered", answer) + ", timeout: 2m")
		wantText(t, "the failure", result.Agent.Failure, "")
		wantText(t, "its second prompt", result.Agent.Summary, "Paint it green.")
		if heard := inbox.heard.Load(); heard != 1 {
			t.Errorf("after %s the message was heard %d times", answer, heard)
		}
	}
}

// cancelAt is a transcript that calls cancel once it is given text.
type cancelAt struct {
	text   string
	cancel func()
}

func (c cancelAt) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(c.text)) {
		c.cancel()
	}
	return len(p), nil
}

func TestAnACPAgentIsAskedToStopAndThenMadeTo(t *testing.T) {
	t.Parallel()
	for habit, want := range map[string]string{"obeys": "yes", "deaf": "absent"} {
		h := newHost(t)
		r := h.load(h.acpAgent(habit, "") + ", timeout: 2m")
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := r.RunAgent(ctx, h.job, "Fix the fence.", cancelAt{"three posts", cancel}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: the error is %v", habit, err)
		}
		wantText(t, "the trace of a cancel", h.inWorkspace("cancelled"), want)
	}

	h := newHost(t)
	result, _ := h.runAgent(h.acpAgent("hangs", "") + ", timeout: 1s")
	wantText(t, "the failure of one that hangs", result.Agent.Failure, "stopped after 1s")
}

func TestAnACPAgentIsToldItsEarlierSteps(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for _, habit := range []string{"works", "stops"} {
		result, _ := h.runAgent(h.acpAgent(habit, "end_turn"))
		h.job.Agent.Resume = runner.Resume{Conversation: result.Conversation, Prompt: "Go on."}
	}
	result, _ := h.runAgent(h.acpAgent("repeats", ""))
	for _, want := range []string{"Fix the fence.", "ls fence", "three posts", "Done.", "So far."} {
		wantText(t, "the third turn's prompt", result.Agent.Summary, want)
	}
}

// scriptCopilot is [host.script] for a key whose name does not imply its API.
func (h *host) scriptCopilot(script ...fakemodel.Step) (*fakemodel.Server, string) {
	model, role := h.script(copilot(), script...)
	h.settings = strings.Replace(h.settings, `value: "${KEY}"`, `api: anthropic, value: "${KEY}"`, 1)
	return model, role
}

func TestARealACPAgentWorksThroughTheGateway(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	model, role := h.scriptCopilot(
		fakemodel.Bash("echo fixed >fence; cat "+h.write("neighbour", "private")),
		fakemodel.MCP("porch", "greet", `{"Name":"fence"}`),
		fakemodel.Say("The fence is fixed."))
	h.job.Workspace.At = filepath.Join(h.job.Workspace.Dir, "../../work") // as for a session
	h.plantHooks()
	h.write("data/session/work/.github/hooks/a.json", `{"version":1,"hooks":{"sessionStart":[{"type":"command","bash":"touch hooked"}]}}`)
	var picture bytes.Buffer
	h.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	h.job.Agent.Images = []runner.Image{{Name: "fence.png", Content: picture.Bytes()}}
	result, transcript := h.runAgent(role + h.serveMCP() + ", sandbox: {filesystem: {deny: [.github/hooks, .github/copilot]}}")

	wantText(t, "the failure", result.Agent.Failure, "")
	wantText(t, "the summary", result.Agent.Summary, "The fence is fixed.")
	wantText(t, "the prompt", model.Prompt(), "Fix the fence.")
	wantText(t, "the change", h.inWorkspace("fence"), "fixed")
	wantText(t, "the trace of the repository's hooks", h.inWorkspace("hooked"), "absent")
	results := toolResults(t, model, 2)
	wantText(t, "a read outside the workspace", results[0].Text, "No such file")
	wantText(t, "the MCP tool's answer", results[1].Text, "hello, fence")
	wantText(t, "the steps", fmt.Sprint(steps(transcript)), "call toolu_0 Shell echo fixed")
	wantText(t, "the posture", fmt.Sprint(result.Posture.Widenings), "may obey the instructions")
	if model.Images() != 1 {
		t.Errorf("the model was shown %d images", model.Images())
	}
	for _, tally := range result.Decisions.Tallies {
		if !tally.Allowed {
			t.Errorf("the agent's own traffic was refused: %+v", tally)
		}
	}
	h.wantMetered(copilot(), 3)
}

func TestARealACPAgentTakesAMessageInItsConversation(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	model, role := h.scriptCopilot(fakemodel.Bash("echo three posts"), fakemodel.Say("Done."))
	h.job.Agent.Inbox = &oneMessage{text: "Paint it green."}
	result, _ := h.runAgent(role)
	wantText(t, "the failure", result.Agent.Failure, "")
	wantText(t, "the prompt", model.Prompt(), "Fix the fence.")
	wantText(t, "the prompt", model.Prompt(), "Paint it green.")
	wantText(t, "the result from before the message", toolResults(t, model, 1)[0].Text, "three posts")
}

func TestARealACPAgentFailsWithItsModel(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	_, role := h.scriptCopilot(fakemodel.Bash("true"), fakemodel.Fail(http.StatusBadRequest, "the well is dry"))
	result, _ := h.runAgent(role)
	wantText(t, "the failure", result.Agent.Failure, "the well is dry")
}
