package runner_test

import (
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/fakemodel"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/runner"
)

func TestAnAgentThatCannotResumeGetsItsWholePrompt(t *testing.T) {
	forEachCLI(t, func(t *testing.T, h *host, c cli) {
		model, role := h.script(c, fakemodel.Say("Done."))
		damaged := agent.Conversation{ID: "00000000-0000-4000-8000-000000000000", Log: []byte("not a conversation\n")}
		h.job.Agent.Resume = runner.Resume{Conversation: damaged, Prompt: "Go on."}
		result, _ := h.runAgent(role)
		wantText(t, "the failure", result.Agent.Failure, "")
		wantText(t, "the prompt", model.Prompt(), "Fix the fence.")
		wantText(t, "the new conversation", string(result.Conversation.Log), "Fix the fence.")
	})
}

func TestEarlierTurnsCountTowardsTheTimeout(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.job.Agent.Worked = time.Hour - 100*time.Millisecond
	if result, _ := h.runAgent("timeout: 1h, agent: {kind: command, command: [sleep, '60']}"); !result.TimedOut || result.Worked < 100*time.Millisecond {
		t.Errorf("timed out: %v, after %s", result.TimedOut, result.Worked)
	}
}

func TestAMessageOutlastsAFailureToResume(t *testing.T) {
	h, inbox := newHost(t), &oneMessage{text: "Paint it green."}
	// No real agent can be made to fail just after it has taken a message.
	h.installProgram("claude", `#!/bin/sh
		read -r _; read -r message
		printf '{"isReplay":true,%s\n' "${message#?}"
		case "$*" in *--resume=*) exit 1 ;; esac
		printf '%s' "$message" >heard
		echo '{"type":"result","subtype":"success"}'`)
	h.job.Agent.Inbox = inbox
	h.job.Agent.Resume.Conversation = agent.Conversation{ID: "00000000-0000-4000-8000-000000000000", Log: []byte("\n")}
	result, _ := h.runAgent("timeout: 1m, agent: {kind: claude-code}")
	wantText(t, "the failure", result.Agent.Failure, "")
	wantText(t, "what the second run heard", h.inWorkspace("heard"), "Paint it green.")
	if heard := inbox.heard.Load(); heard != 1 {
		t.Errorf("the message was heard %d times", heard)
	}
}
