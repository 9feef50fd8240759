package fakemodel

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// messagesRequest is a request to Anthropic's API.
type messagesRequest struct {
	Model     string                  `json:"model"`
	MaxTokens int                     `json:"max_tokens"`
	Stream    bool                    `json:"stream"`
	Tools     []struct{ Name string } `json:"tools"`
	Messages  []struct {
		Role    string  `json:"role"`
		Content content `json:"content"`
	} `json:"messages"`
}

func (r *messagesRequest) conversation() conversation {
	var c conversation
	for _, message := range r.Messages {
		c.images += message.Content.images()
		if message.Role != "assistant" {
			c.prompt += message.Content.text()
		}
		for _, block := range message.Content {
			if block.Type == "tool_result" {
				c.results = append(c.results, ToolResult{Text: block.Content.text(), IsError: block.IsError})
			}
		}
	}
	return c
}

func (*messagesRequest) key(r *http.Request) string { return r.Header.Get("X-Api-Key") }

func (r *messagesRequest) validate(req *http.Request) error {
	if req.Header.Get("Anthropic-Version") == "" || r.Model == "" || r.MaxTokens <= 0 || len(r.Messages) == 0 || !r.Stream {
		return errors.New("model, max_tokens, messages, stream and the anthropic-version header are required")
	}
	return nil
}

// answer sends a message of one content block.
func (r *messagesRequest) answer(w http.ResponseWriter, step Step, turn int) error {
	start, delta, stopReason := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(step.text)+`}`, "end_turn"
	tool := step.claude
	if slices.ContainsFunc(r.Tools, func(offered struct{ Name string }) bool { return offered.Name == step.copilot.name }) {
		tool = step.copilot
	}
	if tool.name != "" {
		start = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%s,"input":{}}`, turn, quote(tool.name))
		delta, stopReason = `{"type":"input_json_delta","partial_json":`+quote(tool.input)+`}`, "tool_use"
	}
	send(w, "message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":"claude-sonnet-4-5",`+
		`"content":[],"usage":{"input_tokens":%d,"output_tokens":0}}`, turn, InputTokens)
	send(w, "content_block_start", `,"index":0,"content_block":%s`, start)
	send(w, "content_block_delta", `,"index":0,"delta":%s`, delta)
	send(w, "content_block_stop", `,"index":0`)
	send(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stopReason, OutputTokens)
	send(w, "message_stop", "")
	return nil
}
