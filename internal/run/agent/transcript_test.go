package agent

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

// The end-to-end tests read what the real CLIs write. These are the events that a scripted model does not cause.
var transcriptCases = []struct { //nolint:gochecknoglobals // They seed the fuzzer too.
	name  string
	agent Descriptor
	lines string
	want  []Entry
}{
	{
		"a command's JSON is only output", describeCommand(),
		"{\"type\":\"result\"}\n\x1b[31mred\x1b[0m\r\n\u202eturned\x00\xff",
		[]Entry{{Kind: EntryOutput, Text: "{\"type\":\"result\"}\nred\n\ufffdturned\ufffd\ufffd\n"}},
	},
	{
		"what is no event is kept", describeClaudeCode(),
		"{\"type\":\"novel\"}\n{\"type\":\"assistant\",\"mess",
		[]Entry{{Kind: EntryOutput, Text: "{\"type\":\"novel\"}\n{\"type\":\"assistant\",\"mess\n"}},
	},
	{
		"a subagent thinks and edits", describeClaudeCode(),
		`{"type":"assistant","parent_tool_use_id":"t","message":{"content":[{"type":"thinking","thinking":"Hm."},{"type":"redacted_thinking"},` +
			`{"type":"tool_use","name":"Edit","input":{"file_path":"a.go","old_string":"x","new_string":"y\nz\n"}}]}}`,
		[]Entry{
			{Kind: EntryThought, Text: "Hm.", Nested: true},
			{Kind: EntryCall, Tool: "Edit", Subject: "a.go", Text: "-x\n+y\n+z", Diff: true, Nested: true},
		},
	},
	{
		"a result in blocks", describeClaudeCode(),
		`{"type":"user","message":{"content":[{"type":"tool_result","is_error":true,"content":[{"type":"text","text":"no"},{"type":"image"}]}]}}`,
		[]Entry{{Kind: EntryResult, Subject: "no …", Text: "no\n[image]", Failed: true}},
	},
	{
		"a failed call to the model has the subtype success", describeClaudeCode(),
		`{"type":"result","subtype":"success","is_error":true,"result":"overloaded"}`,
		[]Entry{{Kind: EntryNote, Subject: "Claude Code stopped with an error", Text: "overloaded", Failed: true}},
	},
	{
		"a terminal's links and resets", describeCommand(),
		"see \x1b]8;;https://a.test/\x1b\\the docs\x1b]8;;\x1b\\ or \x1b]8;id=1;file:///a\aa.go\x1b]8;;\a\x1b(B\x1b[m",
		[]Entry{{Kind: EntryOutput, Text: "see the docs or a.go\n"}},
	},
	{
		"a result names its call", describeClaudeCode(),
		`{"type":"assistant","message":{"content":[{"type":"tool_use","id":"one","name":"Bash","input":{"command":"ls"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"one","content":"a.go"}]}}`,
		[]Entry{{Kind: EntryCall, Call: "one", Tool: "Bash", Subject: "ls"}, {Kind: EntryResult, Call: "one", Subject: "a.go"}},
	},
	{
		"Codex searches", describeCodex(),
		`{"type":"item.started","item":{"id":"item_1","type":"web_search","query":""}}
{"type":"item.completed","item":{"id":"item_1","type":"web_search","query":"slugs","action":{"type":"search"}}}`,
		[]Entry{{Kind: EntryCall, Call: "item_1", Tool: "Search", Subject: "slugs"}},
	},
	{
		"Codex plans, patches and fails", describeCodex(),
		`{"type":"item.updated","item":{"type":"todo_list","items":[{"text":"a","completed":true},{"text":"b"}]}}
{"type":"item.completed","item":{"type":"file_change","changes":[{"kind":"add","path":"a.go"}]}}
{"type":"turn.failed","error":{"message":"quota"}}`,
		[]Entry{
			{Kind: EntryCall, Tool: "Plan", Text: "☑ a\n☐ b"},
			{Kind: EntryCall, Tool: "Patch", Subject: "add a.go"},
			{Kind: EntryNote, Subject: "Codex reported an error", Text: "quota", Failed: true},
		},
	},
}

func TestAppendEntries(t *testing.T) {
	t.Parallel()
	for _, c := range transcriptCases {
		var got []Entry
		for line := range strings.SplitSeq(c.lines, "\n") {
			got = c.agent.AppendEntries(got, []byte(line))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestLongTextKeepsBothEnds(t *testing.T) {
	t.Parallel()
	text := describeCommand().AppendEntries(nil, []byte("start"+strings.Repeat("é", 1<<20)+"end"))[0].Text
	if len(text) > MaxEntryText+100 || !strings.HasPrefix(text, "start") || !strings.HasSuffix(text, "end\n") || !strings.Contains(text, "left out") {
		t.Errorf("got %d bytes: %.40q", len(text), text)
	}
}

func FuzzAppend(f *testing.F) {
	for _, c := range transcriptCases {
		for line := range strings.SplitSeq(c.lines, "\n") {
			f.Add([]byte(line))
		}
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var entries []Entry
		for _, d := range All() {
			entries = d.AppendEntries(entries, line)
		}
		for _, entry := range entries {
			if all := entry.Tool + entry.Subject + entry.Text; !utf8.ValidString(all) || strings.ContainsAny(all, "\x00\x1b\r") {
				t.Errorf("%+v is not plain text", entry)
			}
		}
	})
}
