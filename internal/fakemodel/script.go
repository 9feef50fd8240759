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
type Step func(w http.ResponseWriter, turn int)

// Say ends the conversation with text.
func Say(text string) Step {
	return func(w http.ResponseWriter, turn int) {
		stream(w, turn, `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(text)+`}`, "end_turn")
	}
}

// Bash calls the tool that runs a shell command.
func Bash(command string) Step {
	return call("Bash", `{"command":`+quote(command)+`}`)
}

// Read calls the tool that reads a file.
func Read(path string) Step {
	return call("Read", `{"file_path":`+quote(path)+`}`)
}

// Write calls the tool that creates a file.
func Write(path, text string) Step {
	return call("Write", `{"file_path":`+quote(path)+`,"content":`+quote(text)+`}`)
}

// Fail answers with an API error that is not worth retrying.
func Fail(status int, message string) Step {
	return func(w http.ResponseWriter, _ int) { writeError(w, status, message) }
}

func call(tool, input string) Step {
	return func(w http.ResponseWriter, turn int) {
		start := fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%s,"input":{}}`, turn, quote(tool))
		stream(w, turn, start, `{"type":"input_json_delta","partial_json":`+quote(input)+`}`, "tool_use")
	}
}

// stream sends a message of one content block as server-sent events.
func stream(w http.ResponseWriter, turn int, start, delta, stopReason string) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event, fields string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", event, fmt.Sprintf(fields, args...))
		_ = http.NewResponseController(w).Flush() // A client that has gone needs no answer.
	}
	send("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"claude-sonnet-4-5",`+
		`"content":[],"usage":{"input_tokens":%d,"output_tokens":0}}`, turn, InputTokens)
	send("content_block_start", `,"index":0,"content_block":%s`, start)
	send("content_block_delta", `,"index":0,"delta":%s`, delta)
	send("content_block_stop", `,"index":0`)
	send("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stopReason, OutputTokens)
	send("message_stop", "")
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
