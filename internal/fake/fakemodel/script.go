package fakemodel

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// The tokens that every answer claims to have used.
const (
	InputTokens  = 1000
	OutputTokens = 50
)

// Step is the model's answer in one turn.
type Step struct {
	text                   string
	status                 int
	claude, codex, copilot toolCall
}

// toolCall has its input as JSON. Only Codex has namespaces.
type toolCall struct{ namespace, name, input string }

// Say ends the conversation with text.
func Say(text string) Step { return Step{text: text} }

// Fail answers with an API error that is not worth retrying.
func Fail(status int, message string) Step { return Step{status: status, text: message} }

// Bash calls the tool that runs a shell command.
func Bash(command string) Step {
	return Step{
		claude:  toolCall{name: "Bash", input: `{"command":` + quote(command) + `}`},
		codex:   toolCall{name: "exec_command", input: `{"cmd":` + quote(command) + `,"yield_time_ms":30000}`},
		copilot: toolCall{name: "bash", input: `{"command":` + quote(command) + `,"description":"Run a command"}`},
	}
}

// MCP calls a tool of an MCP server, with arguments given as JSON.
func MCP(server, tool, arguments string) Step {
	return Step{
		claude:  toolCall{name: "mcp__" + server + "__" + tool, input: arguments},
		codex:   toolCall{namespace: "mcp__" + server, name: tool, input: arguments},
		copilot: toolCall{name: server + "-" + tool, input: arguments},
	}
}

// Read calls Claude Code's tool that reads a file.
func Read(path string) Step {
	return Step{claude: toolCall{name: "Read", input: `{"file_path":` + quote(path) + `}`}}
}

// Write calls Claude Code's tool that creates a file.
func Write(path, text string) Step {
	return Step{claude: toolCall{name: "Write", input: `{"file_path":` + quote(path) + `,"content":` + quote(text) + `}`}}
}

// send writes a server-sent event. The format gives the fields that follow its type.
func send(w http.ResponseWriter, event, format string, args ...any) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event, fmt.Sprintf(format, args...))
	_ = http.NewResponseController(w).Flush() // A client that has gone needs no answer.
}

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", "false")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":"invalid_request_error","message":%s}}`, quote(message))
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // Encoding a string cannot fail.
	return string(quoted)
}
