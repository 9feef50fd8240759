package agent

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/paddock-app/paddock/internal/tail"
)

// maxOpenCalls bounds the calls of tools whose end is awaited.
const maxOpenCalls = 256

// acpUpdate is what a transcript needs of a session/update. The SDK's type would refuse a kind that it does not know.
type acpUpdate struct {
	SessionUpdate string
	MessageID     string
	// Content is one block in a chunk, and a list in a tool's call.
	Content json.RawMessage

	ToolCallID          string
	Title               string
	Kind                acp.ToolKind
	Status              acp.ToolCallStatus
	RawInput, RawOutput json.RawMessage

	Entries []struct{ Content, Status string }
}

func (u acpUpdate) isProgress() bool { return u.SessionUpdate == "tool_call_update" && !u.endsCall() }

func (u acpUpdate) endsCall() bool {
	return u.Status == acp.ToolCallStatusCompleted || u.Status == acp.ToolCallStatusFailed
}

// acpSteps joins an agent's updates into whole steps, and writes each as a line of the transcript. The
// updates themselves would not do: a message comes a few letters at a time, and so may a secret.
type acpSteps struct {
	transcript io.Writer
	journal    acpJournal
	// summary is the last message.
	summary string
	// acted says that the agent has said or done something in this turn, and usedTool that a call has ended in it.
	acted, usedTool bool

	// text has the chunks so far of a message or a thought. message has what is written of the same one.
	text      []byte
	message   string
	kind      EntryKind
	messageID string
	open      map[string]openCall
}

type openCall struct {
	kind             acp.ToolKind
	title, arguments string
	shown            bool
}

func (s *acpSteps) beginTurn() { s.acted, s.usedTool, s.open = false, false, map[string]openCall{} }

func (s *acpSteps) betweenTools() bool { return s.usedTool && len(s.open) == 0 }

func (s *acpSteps) update(u acpUpdate) {
	switch u.SessionUpdate {
	case "agent_message_chunk":
		s.chunk(EntrySaid, u)
	case "agent_thought_chunk":
		s.chunk(EntryThought, u)
	case "tool_call", "tool_call_update":
		s.call(u)
	case "plan":
		var list strings.Builder
		for _, item := range u.Entries {
			list.WriteString(checklistItem(item.Status == "completed", item.Content))
		}
		s.add(Entry{Kind: EntryCall, Tool: "Plan", Text: list.String()})
	}
}

func (s *acpSteps) chunk(kind EntryKind, u acpUpdate) {
	if kind != s.kind || u.MessageID != s.messageID {
		s.flush()
		s.kind, s.messageID = kind, u.MessageID
	}
	var block struct{ Text string }
	_ = json.Unmarshal(u.Content, &block) // Any other content has no text.
	if s.text = append(s.text, block.Text...); len(s.text) > MaxSummary {
		// A word stays whole, so that a secret is still recognised.
		s.writeText(cmp.Or(strings.LastIndexAny(string(s.text), " \n")+1, len(s.text)))
	}
}

// writeText makes a step of the first n bytes of text.
func (s *acpSteps) writeText(n int) {
	text := string(s.text[:n])
	if s.text = slices.Delete(s.text, 0, n); strings.TrimSpace(text) == "" {
		return
	}
	s.write(Entry{Kind: s.kind, Text: text})
	if s.kind == EntrySaid {
		if len(s.message) < MaxSummary {
			s.message += text
		}
		s.summary, s.acted = shorten(tail.PlainText(s.message), MaxSummary), true
	}
}

// flush ends the message or the thought.
func (s *acpSteps) flush() {
	s.writeText(len(s.text))
	s.message = ""
}

// permitted shows a call that some agents announce only by asking for permission.
func (s *acpSteps) permitted(u acpUpdate) {
	if _, known := s.open[u.ToolCallID]; known || len(s.open) == 0 { // Others ask for an open call under another id.
		u.Status = acp.ToolCallStatusInProgress
		s.call(u)
	}
}

// call shows a call once its arguments are known, and then its result.
func (s *acpSteps) call(u acpUpdate) {
	call, known := s.open[u.ToolCallID]
	if !known && (s.open == nil || u.isProgress() || len(s.open) >= maxOpenCalls && !u.endsCall()) {
		return
	}
	s.acted = true
	call.kind, call.title = cmp.Or(u.Kind, call.kind, "tool"), cmp.Or(u.Title, call.title)
	var input struct{ Command string }
	_ = json.Unmarshal(u.RawInput, &input) // Another shape has no command.
	call.arguments = cmp.Or(shorten(indented(u.RawInput), MaxSummary), call.arguments)
	// While a call is pending, the model may still be writing its arguments.
	pending := u.Status == acp.ToolCallStatusPending || u.Status == "" && !known
	add := func(entry Entry) {
		entry.Call = shorten(u.ToolCallID, maxSubject)
		s.add(entry)
	}
	switch {
	case call.shown:
	case input.Command != "" && call.kind == acp.ToolKindExecute:
		add(commandEntry("Shell", input.Command))
		call.shown = true
	case !pending:
		add(Entry{Kind: EntryCall, Tool: string(call.kind), Subject: call.title, Text: call.arguments})
		call.shown = true
	}
	if s.open[u.ToolCallID] = call; u.endsCall() {
		delete(s.open, u.ToolCallID)
		s.usedTool = true
		add(u.result())
	}
}

func (u acpUpdate) result() Entry {
	var parts []struct {
		Type, Path, OldText, NewText string
		Content                      struct{ Text string }
	}
	_ = json.Unmarshal(u.Content, &parts) // A field of another shape stays empty.
	failed := u.Status == acp.ToolCallStatusFailed
	var texts []string
	for _, part := range parts {
		if part.Type == "diff" && !failed {
			return Entry{Kind: EntryResult, Subject: part.Path, Text: prefixed("-", part.OldText) + prefixed("+", part.NewText), Diff: true}
		}
		texts = append(texts, part.Content.Text)
	}
	return resultEntry(cmp.Or(strings.Join(texts, "\n"), indented(u.RawOutput)), failed)
}

// output shows a line that is no message.
func (s *acpSteps) output(line []byte) { s.write(Entry{Kind: EntryOutput, Text: string(line)}) }

func (s *acpSteps) add(entry Entry) {
	s.flush()
	s.write(entry)
}

func (s *acpSteps) write(entry Entry) {
	if s.transcript != nil {
		_, _ = s.transcript.Write(append(encode(entry), '\n')) // The run does not depend on its transcript.
	}
	s.journal.add(entry)
}

func (s *acpSteps) finish(failure string) {
	if failure == "" {
		s.add(Entry{Kind: EntryNote, Subject: "The agent finished"})
	} else {
		s.add(Entry{Kind: EntryNote, Subject: "The agent did not finish", Text: failure, Failed: true})
	}
	s.journal.close()
}

// acpEntries reads a line that [acpSteps] wrote.
func acpEntries(line []byte) ([]Entry, bool) {
	var entry Entry
	kinds := []EntryKind{EntryOutput, EntrySaid, EntryThought, EntryCall, EntryResult, EntryNote}
	known := json.Unmarshal(line, &entry) == nil && slices.Contains(kinds, entry.Kind)
	return []Entry{entry}, known
}
