package agent

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// MaxEntryText bounds, in bytes, the text of an entry.
const MaxEntryText = 16 << 10

const maxSubject = 300

// EntryKind is what an entry of a transcript is.
type EntryKind string

// The kinds of entry.
const (
	// EntryOutput is text that is no event, such as a command's output or a CLI's standard error.
	EntryOutput EntryKind = "output"
	// EntrySaid and EntryThought are the model's words, in Markdown.
	EntrySaid    EntryKind = "said"
	EntryThought EntryKind = "thought"
	// EntryCall is the use of a tool, and EntryResult is what came back.
	EntryCall   EntryKind = "call"
	EntryResult EntryKind = "result"
	// EntryNote is a remark on the run itself, such as its start and end.
	EntryNote EntryKind = "note"
)

// Entry is one step of a run, for people to read. A [Peer]'s transcript is stored as these.
type Entry struct {
	Kind EntryKind `json:"step"`
	// Call is the same for a call and its result, which need not follow one another. It may be empty.
	Call string `json:"call,omitempty"`
	// Tool names what a call uses.
	Tool string `json:"tool,omitempty"`
	// Subject is one line: the command or the file of a call, or the gist of a result.
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text,omitempty"`
	// Diff says that each line of Text starts with + or -.
	Diff   bool `json:"diff,omitempty"`
	Failed bool `json:"failed,omitempty"`
	// Nested says that the step is a subagent's.
	Nested bool `json:"nested,omitempty"`
}

// AppendEntries adds the entries that a line of the agent's output stands for. Each line is read on its
// own, so a reader can start at any. One that is no known event joins the plain output before it.
func (d Descriptor) AppendEntries(entries []Entry, line []byte) []Entry {
	var found []Entry
	var known bool
	if d.entries != nil && bytes.HasPrefix(line, []byte("{")) {
		found, known = d.entries(line)
	}
	if !known {
		return appendOutput(entries, readable(string(line))+"\n")
	}
	for _, entry := range found {
		entry.Call = firstLine(entry.Call)
		entry.Tool, entry.Subject, entry.Text = firstLine(entry.Tool), firstLine(entry.Subject), strings.TrimRight(readable(entry.Text), "\n")
		if entry.Text != "" || entry.Kind != EntrySaid && entry.Kind != EntryThought {
			entries = append(entries, entry)
		}
	}
	return entries
}

func appendOutput(entries []Entry, text string) []Entry {
	// Joining copies the text, so a limit keeps it from taking quadratic time.
	const block = 4 << 10
	if last := len(entries) - 1; last >= 0 && entries[last].Kind == EntryOutput && len(entries[last].Text)+len(text) <= block {
		entries[last].Text += text
		return entries
	}
	return append(entries, Entry{Kind: EntryOutput, Text: text})
}

// resultEntry returns the entry for what a tool gave back.
func resultEntry(text string, failed bool) Entry {
	entry := Entry{Kind: EntryResult, Subject: strings.TrimSpace(text), Failed: failed}
	if entry.Subject == "" {
		entry.Subject = "no output"
	} else if !fits(entry.Subject) {
		entry.Text = text
	}
	return entry
}

// commandEntry returns the entry for a shell command.
func commandEntry(tool, text string) Entry {
	entry := Entry{Kind: EntryCall, Tool: tool, Subject: text}
	if !fits(text) {
		entry.Text = text
	}
	return entry
}

// fits reports whether a subject shows all of text.
func fits(text string) bool { return len(text) <= maxSubject && !strings.Contains(text, "\n") }

func firstLine(text string) string {
	if text = terminalCodes.ReplaceAllString(text, ""); fits(text) {
		return readable(text)
	}
	line, _, _ := strings.Cut(text, "\n")
	return readable(strings.ToValidUTF8(line[:min(len(line), maxSubject)], "")) + " …"
}

// terminalCodes matches colours and movements, links and titles, and the short codes that reset a terminal.
var terminalCodes = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()][0-B]|[78=>M])`)

// readable keeps both ends of a long text, drops a terminal's codes, and marks what would be
// invisible or would reverse its direction.
func readable(text string) string {
	if excess := len(text) - MaxEntryText; excess > 0 {
		text = fmt.Sprintf("%s\n[… %d bytes are left out here; the download has them …]\n%s", text[:MaxEntryText/2], excess, text[len(text)-MaxEntryText/2:])
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(terminalCodes.ReplaceAllString(strings.TrimSuffix(text, "\r"), ""), "\r\n", "\n"))
}

// indented returns JSON laid out for reading, or "" for JSON that says nothing.
func indented(raw json.RawMessage) string {
	var out bytes.Buffer
	switch {
	case len(raw) <= len("{}") || string(raw) == "null":
		return ""
	case len(raw) > MaxEntryText/4 || json.Indent(&out, raw, "", "  ") != nil: // Indenting deep JSON squares its size.
		return string(raw)
	}
	return out.String()
}

// content is what a tool gave back: a string, or a list of blocks.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var blocks []struct{ Type, Text string }
	if json.Unmarshal(data, &blocks) != nil {
		return json.Unmarshal(data, (*string)(c))
	}
	parts := make([]string, len(blocks))
	for i, block := range blocks {
		if parts[i] = block.Text; block.Type != "text" {
			parts[i] = "[" + block.Type + "]"
		}
	}
	*c = content(strings.Join(parts, "\n"))
	return nil
}

func checklistItem(done bool, text string) string {
	if done {
		return "☑ " + text + "\n"
	}
	return "☐ " + text + "\n"
}
