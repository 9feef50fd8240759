package transcript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          codexItem
}

type codexItem struct {
	Type, Text, Message, Status string

	Command  string
	Output   string `json:"aggregated_output"`
	ExitCode int    `json:"exit_code"`

	Server, Tool string
	Arguments    json.RawMessage
	Result       struct{ Content content }
	Error        struct{ Message string }

	Changes []struct{ Kind, Path string }
	Items   []struct {
		Text      string
		Completed bool
	}
}

// codexEntries reads a line of `codex exec --json`.
func codexEntries(line []byte) (entries []Entry, known bool) {
	var event codexEvent
	if json.Unmarshal(line, &event) != nil {
		return nil, false
	}
	switch event.Type {
	case "thread.started":
		return []Entry{{Kind: Note, Subject: "Codex started"}}, true
	case "turn.started":
		return nil, true
	case "turn.completed":
		return []Entry{{Kind: Note, Subject: "Codex finished"}}, true
	case "error", "turn.failed":
		return []Entry{codexError(cmp.Or(event.Error.Message, event.Message))}, true
	case "item.started", "item.updated":
		return event.Item.begun(), true
	case "item.completed":
		return event.Item.completed()
	}
	return nil, false
}

func codexError(message string) Entry {
	return Entry{Kind: Note, Subject: "Codex reported an error", Text: message, Failed: true}
}

func (item codexItem) begun() []Entry {
	switch item.Type {
	case "command_execution":
		return []Entry{command("Shell", item.Command)}
	case "mcp_tool_call":
		return []Entry{{Kind: Call, Tool: item.Server, Subject: item.Tool, Text: indented(item.Arguments)}}
	case "todo_list":
		var list strings.Builder
		for _, todo := range item.Items {
			list.WriteString(checklistItem(todo.Completed, todo.Text))
		}
		return []Entry{{Kind: Call, Tool: "Plan", Text: list.String()}}
	}
	return nil
}

func (item codexItem) completed() (entries []Entry, known bool) {
	failed := item.Status == "failed"
	switch item.Type {
	case "agent_message":
		return []Entry{{Kind: Said, Text: item.Text}}, true
	case "reasoning":
		return []Entry{{Kind: Thought, Text: item.Text}}, true
	case "command_execution":
		if item.ExitCode != 0 {
			return []Entry{result(fmt.Sprintf("Exit code %d\n%s", item.ExitCode, item.Output), true)}, true
		}
		return []Entry{result(item.Output, failed)}, true
	case "mcp_tool_call":
		return []Entry{result(cmp.Or(item.Error.Message, string(item.Result.Content)), failed)}, true
	case "file_change":
		for _, change := range item.Changes {
			entries = append(entries, Entry{Kind: Call, Tool: "Patch", Subject: change.Kind + " " + change.Path, Failed: failed})
		}
		return entries, true
	case "error":
		return []Entry{codexError(item.Message)}, true
	case "todo_list":
		return nil, true
	}
	return nil, false
}
