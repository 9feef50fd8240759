package fakemodel

import (
	"encoding/json"
	"strings"
)

// ToolResult is what a tool call gave back to the model.
type ToolResult struct {
	Text string
	// IsError is never set for Codex, whose API has no such flag.
	IsError bool
}

// conversation is what a request has told the model so far.
type conversation struct {
	prompt    string
	results   []ToolResult
	images    int
	toolTypes []string
}

type block struct {
	Type    string  `json:"type"`
	Text    string  `json:"text"`
	Content content `json:"content"`
	IsError bool    `json:"is_error"`
}

// content is a list of blocks, for which the API also accepts a bare string.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) images() (n int) {
	for _, block := range c {
		if n += block.Content.images(); block.Type == "image" || block.Type == "input_image" {
			n++
		}
	}
	return n
}

func (c content) text() string {
	var text strings.Builder
	for _, block := range c {
		text.WriteString(block.Text)
	}
	return text.String()
}
