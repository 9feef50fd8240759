package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

type claudeEvent struct {
	Type, Subtype string
	Model         string
	Parent        string `json:"parent_tool_use_id"`
	Message       struct{ Content []claudeBlock }

	IsError bool `json:"is_error"`
	Result  string
	Errors  []string
	Turns   int `json:"num_turns"`
}

type claudeBlock struct {
	Type, Text, Thinking, Name string
	Input                      json.RawMessage
	Content                    content
	IsError                    bool `json:"is_error"`
}

// claudeEntries reads a line of Claude Code's stream-json.
func claudeEntries(line []byte) (entries []Entry, known bool) {
	var event claudeEvent
	if json.Unmarshal(line, &event) != nil {
		return nil, false
	}
	switch event.Type {
	case "system":
		return claudeRemark(event), true
	case "assistant", "user":
		for _, block := range event.Message.Content {
			entry := block.entry(event.Type == "assistant")
			entry.Nested = event.Parent != ""
			entries = append(entries, entry)
		}
		return entries, true
	case "result":
		if event.IsError || event.Subtype != "success" {
			cause := cmp.Or(strings.Join(event.Errors, "\n"), event.Result, event.Subtype)
			return []Entry{{Kind: Note, Subject: "Claude Code stopped with an error", Text: cause, Failed: true}}, true
		}
		return []Entry{{Kind: Note, Subject: fmt.Sprintf("Claude Code finished in turn %d", event.Turns)}}, true
	case "rate_limit_event", "tool_progress":
		return nil, true
	}
	return nil, false
}

func claudeRemark(event claudeEvent) []Entry {
	switch event.Subtype {
	case "init":
		return []Entry{{Kind: Note, Subject: "Claude Code started with " + event.Model}}
	case "compact_boundary":
		return []Entry{{Kind: Note, Subject: "The conversation was summarised to make room"}}
	case "api_retry":
		return []Entry{{Kind: Note, Subject: "A request to the model failed, and is tried again", Failed: true}}
	}
	return nil // The rest is progress for a terminal to draw.
}

func (b claudeBlock) entry(fromModel bool) Entry {
	switch {
	case b.Type == "text" && fromModel:
		return Entry{Kind: Said, Text: b.Text}
	case b.Type == "thinking", b.Type == "redacted_thinking":
		return Entry{Kind: Thought, Text: b.Thinking}
	case b.Type == "tool_use":
		return claudeCall(b.Name, b.Input)
	case b.Type == "tool_result":
		return result(string(b.Content), b.IsError)
	}
	return result(cmp.Or(b.Text, "["+b.Type+"]"), false)
}

func claudeCall(tool string, input json.RawMessage) Entry {
	if server, name, ok := strings.Cut(strings.TrimPrefix(tool, "mcp__"), "__"); ok {
		return Entry{Kind: Call, Tool: server, Subject: name, Text: indented(input)}
	}
	var in struct {
		Command, Content, Pattern, URL, Query, Description string

		File  string `json:"file_path"`
		Old   string `json:"old_string"`
		New   string `json:"new_string"`
		Todos []struct{ Content, Status string }
	}
	entry := Entry{Kind: Call, Tool: tool, Text: indented(input)}
	if json.Unmarshal(input, &in) != nil {
		return entry
	}
	entry.Subject = cmp.Or(in.File, in.Pattern, in.URL, in.Query, in.Description)
	switch tool {
	case "Bash":
		return command(tool, in.Command)
	case "Read":
		entry.Text = ""
	case "Write":
		entry.Text, entry.Diff = prefixed("+", in.Content), true
	case "Edit":
		entry.Text, entry.Diff = prefixed("-", in.Old)+prefixed("+", in.New), true
	case "TodoWrite":
		var list strings.Builder
		for _, todo := range in.Todos {
			list.WriteString(checklistItem(todo.Status == "completed", todo.Content))
		}
		entry.Tool, entry.Text = "Plan", list.String()
	}
	return entry
}

func prefixed(mark, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}
