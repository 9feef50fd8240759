// Package transcript turns what an agent wrote into entries for people to read.
//
// Each line is read on its own, so a reader can start at any line. Nothing is trusted: a line that
// is not an event of a known shape is shown as it is.
package transcript

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/paddock-app/paddock/roles"
)

// MaxText bounds, in bytes, the text of an entry.
const MaxText = 16 << 10

const maxSubject = 300

// Kind is what an entry is.
type Kind string

// The kinds.
const (
	// Output is text that is no event, such as a command's output or a CLI's standard error.
	Output Kind = "output"
	// Said and Thought are the model's words, in Markdown.
	Said    Kind = "said"
	Thought Kind = "thought"
	// Call is the use of a tool, and Result is what came back.
	Call   Kind = "call"
	Result Kind = "result"
	// Note is a remark on the run itself, such as its start and end.
	Note Kind = "note"
)

// Entry is one step of a run.
type Entry struct {
	Kind Kind
	// Tool names what a call uses.
	Tool string
	// Subject is one line: the command or the file of a call, or the gist of a result.
	Subject string
	Text    string
	// Diff says that each line of Text starts with + or -.
	Diff   bool
	Failed bool
	// Nested says that the step is a subagent's.
	Nested bool
}

// Append adds the entries that a line of an agent's output stands for. Output joins the output before it.
func Append(entries []Entry, agent roles.AgentKind, line []byte) []Entry {
	var found []Entry
	var known bool
	if bytes.HasPrefix(line, []byte("{")) {
		switch agent {
		case roles.AgentClaudeCode:
			found, known = claudeEntries(line)
		case roles.AgentCodex:
			found, known = codexEntries(line)
		default:
		}
	}
	if !known {
		return appendOutput(entries, readable(string(line))+"\n")
	}
	for _, entry := range found {
		entry.Tool, entry.Subject, entry.Text = firstLine(entry.Tool), firstLine(entry.Subject), strings.TrimRight(readable(entry.Text), "\n")
		if entry.Text != "" || entry.Kind != Said && entry.Kind != Thought {
			entries = append(entries, entry)
		}
	}
	return entries
}

func appendOutput(entries []Entry, text string) []Entry {
	// Joining copies, so a block stays small.
	const block = 4 << 10
	if last := len(entries) - 1; last >= 0 && entries[last].Kind == Output && len(entries[last].Text)+len(text) <= block {
		entries[last].Text += text
		return entries
	}
	return append(entries, Entry{Kind: Output, Text: text})
}

// result returns the entry for what a tool gave back.
func result(text string, failed bool) Entry {
	entry := Entry{Kind: Result, Subject: strings.TrimSpace(text), Failed: failed}
	if entry.Subject == "" {
		entry.Subject = "no output"
	} else if !fits(entry.Subject) {
		entry.Text = text
	}
	return entry
}

// command returns the entry for a shell command.
func command(tool, text string) Entry {
	entry := Entry{Kind: Call, Tool: tool, Subject: text}
	if !fits(text) {
		entry.Text = text
	}
	return entry
}

// fits reports whether a subject shows all of text.
func fits(text string) bool { return len(text) <= maxSubject && !strings.Contains(text, "\n") }

func firstLine(text string) string {
	if fits(text) {
		return readable(text)
	}
	line, _, _ := strings.Cut(text, "\n")
	return readable(strings.ToValidUTF8(line[:min(len(line), maxSubject)], "")) + " …"
}

var terminalCodes = regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]")

// readable keeps both ends of a long text, drops a terminal's colours, and marks what would be
// invisible or would turn the text around.
func readable(text string) string {
	if excess := len(text) - MaxText; excess > 0 {
		text = fmt.Sprintf("%s\n[… %d bytes are left out here; the download has them …]\n%s", text[:MaxText/2], excess, text[len(text)-MaxText/2:])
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
	case len(raw) > MaxText/4 || json.Indent(&out, raw, "", "  ") != nil: // Indenting deep JSON squares its size.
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
