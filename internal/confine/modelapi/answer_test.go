package modelapi

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/confine/meter"
)

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

const (
	messageStart = `{"type":"message_start","message":{"model":"m","usage":{"input_tokens":10,"output_tokens":1,"cache_read_input_tokens":20,` +
		`"cache_creation_input_tokens":30,"cache_creation":{"ephemeral_1h_input_tokens":5}}}}`
	responseUsage = `"usage":{"input_tokens":100,"output_tokens":7,"input_tokens_details":{"cached_tokens":60,"cache_write_tokens":30}}`
	chatText      = `{"choices":[{"delta":{"content":"0123456789012345"}}],"usage":null}`
	chatUsage     = `{"model":"m","choices":[],"usage":{"prompt_tokens":100,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":60}}}`
)

type answerCase struct {
	format format
	text   string
	want   []meter.Count
}

// answers are to a request of 300 bytes.
func answers() map[string]answerCase {
	whole := []meter.Count{{Model: "m", Input: 10, CacheRead: 20, CacheWrite: 25, CacheWrite1h: 5, Output: 9, Searches: 2, Surcharge: 1}}
	message := events(messageStart, `{"type":"message_delta","usage":{"output_tokens":4}}`,
		`{"type":"message_delta","usage":{"input_tokens":null,"output_tokens":9,"server_tool_use":{"web_search_requests":2}}}`, `{"type":"message_stop"}`)
	response := []meter.Count{{Input: 10, CacheRead: 60, CacheWrite: 30, Output: 7, Surcharge: 1}}
	return map[string]answerCase{
		"a message's counts are cumulative": {messages, message, whole},
		"CRLF and no space":                 {messages, strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace(message), whole},
		"data on several lines":             {messages, strings.ReplaceAll(message, `"usage"`, "\ndata: \"usage\""), whole},
		"iterations": {
			messages, `{"type":"message","model":"m","usage":{"input_tokens":1,"output_tokens":2,"speed":"fast","iterations":[` +
				`{"model":"n","input_tokens":50,"output_tokens":6},{"input_tokens":1,"output_tokens":2}]}}`,
			[]meter.Count{{Model: "n", Input: 50, Output: 6, Surcharge: 2}, {Model: "m", Input: 1, Output: 2, Surcharge: 2}},
		},
		"a broken message": {
			messages, events(messageStart, `{"type":"content_block_delta","delta":{"text":"`+strings.Repeat("x", 289)+`"}}`),
			[]meter.Count{{Model: "m", Input: 10, CacheRead: 20, CacheWrite: 25, CacheWrite1h: 5, Output: 100, Surcharge: 1, Estimated: true}},
		},
		"completed":  {responses, events(`{"type":"response.created","response":{"usage":null}}`, `{"type":"response.completed","response":{`+responseUsage+`}}`), response},
		"incomplete": {responses, `data: {"type":"response.incomplete","response":{` + responseUsage + `}}`, response},
		"failed":     {responses, events(`{"type":"response.failed","response":{` + responseUsage + `}}`), response},
		"a document": {responses, "\n {\n" + responseUsage + "\n}", response},
		"a count in the model's text": {
			responses, events(`{"type":"response.output_text.delta","delta":"\"usage\":{}"}`),
			[]meter.Count{{Input: 101, Output: 4, Surcharge: 1, Estimated: true}},
		},
		"reasoning only in the total": {
			chat, `{"usage":{"prompt_tokens":100,"completion_tokens":7,"total_tokens":157}}`, []meter.Count{{Input: 100, Output: 57, Surcharge: 1}},
		},
		"chat":             {chat, events(chatText, chatUsage, "[DONE]"), []meter.Count{{Model: "m", Input: 40, CacheRead: 60, Output: 7, Surcharge: 1}}},
		"chat never says":  {chat, events(chatText, "[DONE]"), []meter.Count{{Input: 101, Output: 10, Surcharge: 1, Estimated: true}}},
		"negative figures": {chat, events(`{"usage":{"prompt_tokens":-5}}`), []meter.Count{{Input: 101, Output: 1, Surcharge: 1, Estimated: true}}},
		"nothing":          {messages, "", []meter.Count{{Input: 101, Output: 1, Surcharge: 1, Estimated: true}}},
	}
}

func relay(request Request, body io.Reader) (passed string, settled [][]meter.Count, err error) {
	request.size = 300
	answer := request.Answer(func(counts []meter.Count) { settled = append(settled, counts) })
	data, err := io.ReadAll(answer.Reader(body))
	answer.End()
	return string(data), settled, err
}

func TestAnswersAreCountedHoweverTheyAreSplit(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		for name, c := range answers() {
			for _, body := range []io.Reader{strings.NewReader(c.text), iotest.OneByteReader(strings.NewReader(c.text))} {
				passed, settled, err := relay(Request{format: c.format}, body)
				if diff := cmp.Diff([][]meter.Count{c.want}, settled); diff != "" || passed != c.text || err != nil {
					t.Errorf("%s: passed %q, %v\n%s", name, passed, err, diff)
				}
			}
		}
	})
}

func TestAnAnswerIsChargedBeforeItsEndIsSeen(t *testing.T) {
	t.Parallel()
	text, settled := answers()["completed"].text, false
	reader := (&Request{format: responses}).Answer(func([]meter.Count) { settled = true }).Reader(io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.ErrUnsupported)))
	if _, err := io.ReadFull(reader, make([]byte, len(text))); err != nil || !settled {
		t.Errorf("settled is %v, %v", settled, err)
	}
}

func TestHiddenReasoningIsEstimatedByItsTime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const aMinute = 60 * tokensPerSecond
		for _, c := range []struct {
			format format
			body   string
			want   int64
		}{
			{responses, `{}`, aMinute},
			{responses, `{"max_output_tokens":500}`, 500},
			{responses, `{"max_tokens":1}`, aMinute},
			{chat, `{"max_output_tokens":1}`, aMinute},
			{chat, `{"max_tokens":1,"max_completion_tokens":5e2}`, 500},
			{chat, `{"max_tokens":500,"n":100}`, 100 * 500},
			{chat, `{"n":"3"}`, 3 * aMinute},
			{chat, `{"n":1e30}`, maxChoices * aMinute},
			{chat, `{"n":-1,"max_tokens":"NaN"}`, aMinute},
		} {
			request, err := inspect(c.format, c.body)
			if err != nil {
				t.Fatal(err)
			}
			var got int64
			answer := request.Answer(func(counts []meter.Count) { got = counts[0].Output })
			time.Sleep(time.Minute)
			if answer.End(); got != c.want {
				t.Errorf("%s: got %d tokens, want %d", c.body, got, c.want)
			}
		}
	})
}

func TestAClientIsNotSentUsageThatItDidNotAskFor(t *testing.T) {
	t.Parallel()
	passed, settled, _ := relay(Request{format: chat, addedUsage: true}, iotest.OneByteReader(strings.NewReader(events(chatText, chatUsage, "[DONE]"))))
	if want := events(chatText) + "\n" + events("[DONE]"); passed != want || settled[0][0].Output != 7 {
		t.Errorf("passed %q, and counted %v", passed, settled)
	}
}

func TestAnOverlongEventPassesUnread(t *testing.T) {
	t.Parallel()
	c := answers()["completed"]
	text := events(strings.Repeat("x", MaxEventBytes)) + c.text
	passed, settled, _ := relay(Request{format: responses}, strings.NewReader(text))
	if diff := cmp.Diff(c.want, settled[0]); diff != "" || passed != text {
		t.Errorf("%d of %d bytes passed\n%s", len(passed), len(text), diff)
	}
}

func FuzzAnswer(f *testing.F) {
	for _, c := range answers() {
		f.Add(uint8(c.format), c.text)
	}
	f.Fuzz(func(t *testing.T, n uint8, text string) {
		passed, settled, _ := relay(Request{format: []format{chat, messages, responses}[n%3]}, iotest.HalfReader(strings.NewReader(text)))
		if passed != text || len(settled) != 1 {
			t.Fatalf("passed %q, and counted %v", passed, settled)
		}
		var total int64
		for _, c := range settled[0] {
			if total += c.Input + c.CacheRead + c.CacheWrite + c.CacheWrite1h + c.Output; min(c.Input, c.CacheRead, c.CacheWrite, c.CacheWrite1h, c.Output) < 0 {
				t.Errorf("counted %+v", c)
			}
		}
		if total == 0 {
			t.Error("the answer was free")
		}
	})
}
