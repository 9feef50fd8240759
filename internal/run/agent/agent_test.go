package agent

import (
	"encoding/json"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// feed writes output in pieces of the given size.
func feed(w io.Writer, output string, size int) {
	for piece := range slices.Chunk([]byte(output), size) {
		_, _ = w.Write(piece)
	}
}

func TestCommandResult(t *testing.T) {
	tests := map[string]struct {
		output string
		code   int
		want   Result
	}{
		"success":      {"fixed it\n", 0, Result{Summary: "fixed it"}},
		"failure":      {"no luck\n", 3, Result{Summary: "no luck", Failure: "the agent exited with status 3"}},
		"silence":      {"", 0, Result{}},
		"not text":     {"a\x00b\xff", 0, Result{Summary: "ab?"}},
		"only the end": {strings.Repeat("語", MaxSummary) + "end", 0, Result{Summary: "…" + strings.Repeat("語", (MaxSummary-3)/3) + "end"}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{1, 1000, 1 << 20} {
				agent := newCommand(Options{Command: []string{"./fix.sh"}})
				feed(agent, test.output, size)
				if diff := cmp.Diff(test.want, agent.Result(test.code)); diff != "" {
					t.Errorf("writes of %d bytes (-want +got):\n%s", size, diff)
				}
			}
		})
	}
}

func TestClaudeCodeResult(t *testing.T) {
	const success = `{"type":"result","subtype":"success","result":"Done.","num_turns":3,"total_cost_usd":0.25,"modelUsage":{` +
		`"a":{"inputTokens":1,"cacheReadInputTokens":2,"cacheCreationInputTokens":4,"outputTokens":10},"b":{"inputTokens":8,"outputTokens":20}}}`
	used := &Usage{CostUSD: 0.25, Turns: 3, InputTokens: 15, OutputTokens: 30}
	tests := map[string]struct {
		output string
		code   int
		want   Result
	}{
		"success":         {"{\"type\":\"system\"}\n" + success + "\n", 0, Result{Summary: "Done.", Usage: used}},
		"after noise":     {"warning: \"unclosed [[[[\n" + success, 0, Result{Summary: "Done.", Usage: used}},
		"bad exit anyway": {success, 2, Result{Summary: "Done.", Usage: used, Failure: "the agent exited with status 2"}},
		"error with exit 0": {
			`{"type":"result","subtype":"success","is_error":true,"result":"API Error: 401"}`, 0,
			Result{Summary: "API Error: 401", Failure: "the agent reported an error: API Error: 401", Usage: &Usage{CostUnknown: true}},
		},
		"error subtype alone": {
			`{"type":"result","subtype":"error_during_execution","errors":["a","b"]}`, 0,
			Result{Failure: "the agent reported an error: a; b", Usage: &Usage{CostUnknown: true}},
		},
		"out of turns": {
			`{"type":"result","subtype":"error_max_turns","is_error":true}`, 1,
			Result{Failure: "the agent ran out of turns; raise the role's agent.max_turns", Usage: &Usage{CostUnknown: true}},
		},
		"cut short": {
			`{"type":"assistant","message":{"id":"a","usage":{"input_tokens":1,"cache_read_input_tokens":2,"output_tokens":1}}}
{"type":"assistant","message":{"id":"b","usage":{"input_tokens":10,"output_tokens":-5}}}
{"type":"assistant","message":{"id":"a","usage":{"input_tokens":1,"cache_read_input_tokens":2,"output_tokens":7}}}`, 143,
			Result{
				Failure: "the agent exited with status 143 before it reported a result",
				Usage:   &Usage{CostUnknown: true, Turns: 2, InputTokens: 13, OutputTokens: 7},
			},
		},
		"no result": {`{"type":"assistant"}`, 0, Result{Failure: "the agent ended before it reported a result"}},
		"a tool prints a result": {
			`{"type":"user","tool_use_result":` + success + `}`, 137,
			Result{Failure: "the agent exited with status 137 before it reported a result"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			agent := newClaudeCode(Options{})
			feed(agent, test.output, 7)
			if diff := cmp.Diff(test.want, agent.Result(test.code)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestClaudeCodeReadsHugeLinesInBoundedMemory(t *testing.T) {
	mebibyte := []byte(strings.Repeat(`é\"\u00e9x`, 1<<20/11))
	agent := newClaudeCode(Options{})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, part := range []string{
		`{"type":"user","text":"`,
		"\"}\n" + `{"permission_denials":[{"tool_input":{"content":"`,
		`"}}],"result":"`,
	} {
		feed(agent, part, len(part))
		for range 5 {
			_, _ = agent.Write(mebibyte)
		}
	}
	feed(agent, `","type":"result","subtype":"success","num_turns":9}`, 100)
	result := agent.Result(0)
	runtime.ReadMemStats(&after)

	if result.Failure != "" || result.Usage.Turns != 9 || !strings.HasPrefix(result.Summary, `é"éx`) || !strings.HasSuffix(result.Summary, "…") {
		t.Errorf("got %.200v", result)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2<<20 {
		t.Errorf("allocated %d bytes to read 15 MiB", allocated)
	}
}

func TestClaudeCodeSkipsPermissionChecksOnlyWhereItShould(t *testing.T) {
	for want, options := range map[string]Options{
		"--permission-mode=bypassPermissions": {},
		"--permission-mode=dontAsk":           {Permissions: AllowTools},
		"--model=--settings":                  {Model: "--settings"},
		"--max-turns=80":                      {MaxTurns: 80},
	} {
		args := newClaudeCode(options).Args()
		if !slices.Contains(args, want) || !slices.Contains(args, "--setting-sources=") {
			t.Errorf("%+v gives %q, want %s and no settings loaded", options, args, want)
		}
	}
}

func TestACutStringIsAPrefixOfTheOriginal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat("x", MaxSummary-rapid.IntRange(0, 20).Draw(t, "room")) + rapid.String().Draw(t, "end")
		line, _ := json.Marshal(text)
		var got string
		lines := jsonLines{emit: func(line []byte) {
			if err := json.Unmarshal(line, &got); err != nil {
				t.Fatal(err)
			}
		}}
		feed(&lines, string(line)+"\n", rapid.IntRange(1, 1<<16).Draw(t, "size"))
		kept, cut := strings.CutSuffix(got, ellipsis)
		if got != text && (!cut || len(kept) < MaxSummary-20 || !strings.HasPrefix(text, kept)) {
			t.Fatalf("got %d bytes that are no prefix of the text", len(got))
		}
	})
}

func FuzzJSONLines(f *testing.F) {
	f.Add(`{"type":"result","a":[[[["\"]",{}]]]],"result":"\ud83d\ude00"}`)
	f.Add("]]\"\\u\n{}")
	f.Fuzz(func(t *testing.T, output string) {
		lines := jsonLines{emit: func(line []byte) {
			if json.Valid([]byte(output)) && !strings.Contains(output, "\n") && !json.Valid(line) {
				t.Errorf("pruning broke the JSON: %q", line)
			}
		}}
		feed(&lines, output+"\n", 3)

		for _, d := range All() {
			agent := d.New(Options{})
			feed(agent, output, 3)
			if result := agent.Result(0); !utf8.ValidString(result.Summary + result.Failure) {
				t.Errorf("not UTF-8: %+v", result)
			}
		}
	})
}
