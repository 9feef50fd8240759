package fakemodel

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// CodexModel is the model to give Codex, which offers plain functions to a model that it does not know.
const CodexModel = "scripted"

// responsesRequest is a request to OpenAI's API.
type responsesRequest struct {
	Model  string `json:"model"`
	Stream bool   `json:"stream"`
	Tools  []struct {
		Type string `json:"type"`
	} `json:"tools"`
	Input []struct {
		Type    string  `json:"type"`
		Role    string  `json:"role"`
		Content content `json:"content"`
		Output  content `json:"output"`
	} `json:"input"`
}

func (*responsesRequest) key(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (r *responsesRequest) validate(*http.Request) error {
	if r.Model == "" || len(r.Input) == 0 || !r.Stream {
		return errors.New("model, input and stream are required")
	}
	return nil
}

func (r *responsesRequest) conversation() conversation {
	var c conversation
	for _, tool := range r.Tools {
		c.toolTypes = append(c.toolTypes, tool.Type)
	}
	for _, item := range r.Input {
		c.images += item.Content.images()
		if item.Type == "function_call_output" {
			c.results = append(c.results, ToolResult{Text: item.Output.text()})
		} else if item.Role != "assistant" {
			c.prompt += item.Content.text()
		}
	}
	return c
}

// answer sends a response of one item.
func (*responsesRequest) answer(w http.ResponseWriter, step Step, turn int) error {
	item := fmt.Sprintf(`{"type":"message","id":"msg_%d","role":"assistant","content":[{"type":"output_text","text":%s}]}`, turn, quote(step.text))
	if tool := step.codex; tool.name != "" {
		namespace := ""
		if tool.namespace != "" {
			namespace = `,"namespace":` + quote(tool.namespace)
		}
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%d","name":%s,"arguments":%s%s}`, turn, quote(tool.name), quote(tool.input), namespace)
	} else if step.claude.name != "" {
		return fmt.Errorf("step %d calls %s, which Codex does not have", turn+1, step.claude.name)
	}
	send(w, "response.created", `,"response":{"id":"resp_%d"}`, turn)
	send(w, "response.output_item.done", `,"output_index":0,"item":%s`, item)
	send(w, "response.completed", `,"response":{"id":"resp_%d","usage":{"input_tokens":%d,"output_tokens":%d,"total_tokens":%d}}`,
		turn, InputTokens, OutputTokens, InputTokens+OutputTokens)
	return nil
}
