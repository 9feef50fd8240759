package fakemodel

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// subagentPrompt tells a subagent's conversation from its parent's.
const subagentPrompt = "Follow the subagent's script."

// Background starts a shell command and does not wait for it.
func Background(command string) Step {
	return Step{
		claude: toolCall{name: "Bash", input: `{"command":` + quote(command) + `,"run_in_background":true}`},
		codex:  toolCall{name: "exec_command", input: `{"cmd":` + quote(command) + `,"yield_time_ms":250}`},
	}
}

// ClaudeTool calls any tool of Claude Code's, with input given as JSON.
func ClaudeTool(name, input string) Step { return Step{claude: toolCall{name: name, input: input}} }

// Delegate has Claude Code start a subagent in the background: see [StartWithSubagent].
func Delegate() Step {
	return ClaudeTool("Agent", `{"description":"help","subagent_type":"general-purpose","run_in_background":true,"prompt":`+quote(subagentPrompt)+`}`)
}

// StartWithSubagent is [Start] with a second script, for the subagents that [Delegate] starts.
func StartWithSubagent(tb testing.TB, key string, script, subagent []Step) *Server {
	tb.Helper()
	parent, child := &Server{tb: tb, key: key, script: script}, &Server{tb: tb, key: key, script: subagent}
	server, root := testenv.ServeTLS(tb, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // What is cut short is refused as malformed.
		r.Body = io.NopCloser(bytes.NewReader(body))
		var req messagesRequest
		if json.Unmarshal(body, &req) == nil && strings.Contains(req.conversation().prompt, subagentPrompt) {
			child.serve(w, r)
		} else {
			parent.serve(w, r)
		}
	}))
	parent.URL, parent.Host, parent.CA = server.URL, server.Listener.Addr().String(), root
	return parent
}
