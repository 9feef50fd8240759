package gateway

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	modelURL    = "https://llm.test/team/v1/messages"
	question    = `{"model":"claude-sonnet-4-5","messages":[{"role":"user","content":"Hello"}]}`
	modelAnswer = `{"usage":{"input_tokens":1000,"output_tokens":50}}`
)

func withModel(api modelapi.API, models Models) Config {
	return Config{Credentials: []Credential{{Name: "KEY", Value: realKey, Hosts: []string{"llm.test"}, API: api}}, Models: models}
}

func TestAModelsHostIsSentOnlyWhatAnAgentNeeds(t *testing.T) {
	t.Parallel()
	for api, url := range map[modelapi.API]string{modelapi.Anthropic: modelURL, modelapi.OpenAI: "https://llm.test/team/v1/responses"} {
		w := newWorld(t, setup{
			Config: withModel(api, Models{BaseURLs: map[modelapi.API]string{api: "https://LLM.test/team/"}}),
			site: func(w http.ResponseWriter, r *http.Request) {
				body := must(io.ReadAll(r.Body))
				if string(body) != question || r.Header.Get("X-Api-Key") != realKey || r.Header.Get("Content-Type") != "application/json" ||
					r.Header.Get("X-Http-Method-Override") != "" || r.URL.String() != strings.TrimPrefix(url, "https://llm.test") {
					t.Errorf("the model was sent %s with %v: %s", r.URL, r.Header, body)
				}
				fmt.Fprint(w, modelAnswer)
			},
		})
		own := "X-Api-Key: " + w.placeholder("KEY")
		w.do("POST", url, question, own, "Content-Type: multipart/form-data; boundary=x", "X-HTTP-Method-Override: PUT").wantOK(modelAnswer)
		for _, c := range []struct {
			got          answer
			rule, reason string
		}{
			{w.do("POST", url, question, "X-Api-Key: stranger"), ruleForeign, "X-Api-Key"},
			{w.do("POST", url, question, own, "Authorization: Bearer stranger"), ruleForeign, "Authorization"},
			{w.do("POST", "https://llm.test/team/v1/files", "source", own), modelapi.RuleRoute, "/team/v1/files"},
			{w.do("POST", strings.Replace(url, "team", "stranger", 1), question, own), modelapi.RuleRoute, "/stranger/"},
			{w.do("POST", strings.Replace(url, "/team", ":8443/stranger", 1), question, own), modelapi.RuleRoute, "/stranger/"},
			{w.get(url, own, "Connection: Upgrade", "Upgrade: websocket"), modelapi.RuleRoute, "WebSocket"},
			{w.do("GET", "https://llm.test/team/v1/models", "source", own), modelapi.RuleBody, "no body"},
			{w.do("POST", url, question, own, "Content-Encoding: gzip"), modelapi.RuleBody, "compressed"},
			{w.do("POST", url, `{"tools":[{"type":"web_search"}]}`, own), modelapi.RuleTool, "provider_tools"},
		} {
			c.got.wantRefused(c.rule, c.reason)
			var body struct {
				Type  string
				Error struct{ Type, Message string }
			}
			if json.Unmarshal([]byte(c.got.body), &body) != nil || body.Error.Type == "" || body.Error.Message == "" || (body.Type == "error") != (api == modelapi.Anthropic) {
				t.Errorf("%s is no error of %s", c.got.body, api)
			}
		}
		w.wantLogged(policy.HTTPRequest, "POST llm.test:443 with KEY", false, modelapi.RuleTool)
	}
}

func TestWhichHostsAreGuardedAsAModels(t *testing.T) {
	t.Parallel()
	other := Config{Credentials: []Credential{{Name: "KEY", Value: realKey, Hosts: []string{"api.openai.com"}, API: modelapi.Other}}}
	keyless := Config{Models: Models{BaseURLs: map[modelapi.API]string{modelapi.OpenAI: "http://local.test/v1"}}}
	newWorld(t, setup{rules: allowing("*")}).do("POST", "https://api.anthropic.com/v1/files", "").wantRefused(modelapi.RuleRoute, "")
	newWorld(t, setup{rules: allowing("*")}).do("POST", "https://api.openai.com/v1/responses", "{}", "Authorization: Bearer x").wantRefused(ruleForeign, "")
	newWorld(t, setup{Config: other}).do("POST", "https://api.openai.com/v1/files", "").wantOK("")
	w := newWorld(t, setup{Config: keyless, rules: allowing("local.test")})
	w.do("POST", "http://local.test/v1/files", "").wantRefused(modelapi.RuleRoute, "")
	w.do("POST", "http://local.test/v1/responses", "{}", "Authorization: Bearer any").wantOK("")
}

func TestABodyIsBoundedWhetherOrNotItsLengthIsGiven(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{Config: withModel(modelapi.Anthropic, Models{})})
	for range 2 * maxHeldBytes / modelapi.MaxEventBytes { // Room that was not given back would run out.
		w.read("chunks", must(w.client.Post(modelURL, "", io.MultiReader(strings.NewReader(question))))).wantOK("POST") //nolint:bodyclose // read closes it
	}
	conn := w.send(fmt.Sprintf("POST %s HTTP/1.1\r\nHost: llm.test\r\nContent-Length: %d\r\n\r\n", modelURL, modelapi.MaxBodyBytes+1))
	w.read("too long", must(http.ReadResponse(conn.in, nil))).wantRefused(modelapi.RuleBody, "64 MiB") //nolint:bodyclose // read closes it
}

func TestTheMeterReadsTheProvidersAnswer(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		site      http.HandlerFunc
		tokens    int64
		estimated bool
	}{
		"plain": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, modelAnswer) }, 1050, false},
		"compressed unasked": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, modelAnswer)
			packed.Close()
		}, 1050, false},
		"unreadable": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "br")
			fmt.Fprint(w, "?")
		}, 1, true},
		"never answered": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 1, true},
		"an error":       {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }, 0, false},
	} {
		m := meter.New(nil, nil)
		w := newWorld(t, setup{Config: withModel(modelapi.Anthropic, Models{Meter: m}), site: c.site})
		w.do("POST", modelURL+"/count_tokens", question)
		w.do("POST", "https://llm.test:81/v1/messages", question).wantFailed("refused")
		w.do("POST", modelURL, question, "Accept-Encoding: gzip, br")
		w.gateway.Close()
		got := m.Read()
		used := got.Used.Total()
		if tokens := used.Amount().Tokens; tokens < c.tokens || !c.estimated && tokens != c.tokens || used.Estimated != c.estimated ||
			(used.CostUSD > 0) != (c.tokens > 0) || got.Pending != (meter.Amount{}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAStreamPassesUnbufferedAndIsChargedIfTheClientLeaves(t *testing.T) {
	t.Parallel()
	const first = `data: {"type":"message_start","message":{"usage":{"input_tokens":1000}}}` + "\n"
	m := meter.New(nil, nil)
	w := newWorld(t, setup{Config: withModel(modelapi.Anthropic, Models{Meter: m}), site: func(w http.ResponseWriter, r *http.Request) {
		must(io.ReadAll(r.Body))
		fmt.Fprint(w, first)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}})
	resp := must(w.client.Post(modelURL, "", strings.NewReader(question))) //nolint:bodyclose // below
	if line := must(bufio.NewReader(resp.Body).ReadString('\n')); line != first {
		t.Errorf("got %q", line)
	}
	resp.Body.Close()
	for m.Read().Used == nil {
		<-m.Changed()
	}
	if used := m.Read().Used.Total(); used.InputTokens != 1000 || used.OutputTokens == 0 || !used.Estimated {
		t.Errorf("got %+v", used)
	}
}

func TestChatCompletionsAreGuardedAndMetered(t *testing.T) {
	t.Parallel()
	const (
		url     = "https://llm.test/v1/chat/completions"
		usage   = `"usage":{"prompt_tokens":1000,"completion_tokens":50,"prompt_tokens_details":{"cached_tokens":400}}`
		whole   = `{"model":"gpt-4o","choices":[{"message":{"content":"Hi"}}],` + usage + `}`
		text    = `data: {"model":"gpt-4o","choices":[{"delta":{"content":"Hi"}}],"usage":null}` + "\n\n"
		counted = `data: {"model":"gpt-4o","choices":[],` + usage + "}\n"
		done    = "\ndata: [DONE]\n\n"
	)
	m, heard := meter.New(nil, nil), make(chan struct{})
	w := newWorld(t, setup{Config: withModel(modelapi.OpenAI, Models{Meter: m}), site: func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			Stream  bool
			Options struct {
				Usage bool `json:"include_usage"`
			} `json:"stream_options"`
		}
		if err := json.Unmarshal(must(io.ReadAll(r.Body)), &asked); err != nil || asked.Stream != asked.Options.Usage || r.Header.Get("Authorization") != "Bearer "+realKey {
			t.Errorf("the model was sent %+v with %v: %v", asked, r.Header, err)
		}
		if !asked.Stream {
			fmt.Fprint(w, whole)
			return
		}
		fmt.Fprint(w, text)
		_ = http.NewResponseController(w).Flush()
		select { // The rest comes only once the client has the first chunk.
		case <-heard:
			fmt.Fprint(w, counted, done)
		case <-r.Context().Done():
		}
	}})
	own := "Bearer " + w.placeholder("KEY")
	ask := func(fields string) answer {
		return w.do("POST", url, `{"model":"gpt-4o",`+fields+`}`, "Authorization: "+own)
	}

	req := must(http.NewRequest(http.MethodPost, url, strings.NewReader(`{"model":"gpt-4o","stream":true}`)))
	req.Header.Set("Authorization", own)
	resp := must(w.client.Do(req)) //nolint:bodyclose // read closes it
	first := make([]byte, len(text))
	must(io.ReadFull(resp.Body, first))
	close(heard)
	if got := string(first) + w.read("a stream", resp).body; got != text+done {
		t.Errorf("a client that did not ask for the usage got %q", got)
	}
	ask(`"stream":true,"stream_options":{"include_usage":true}`).wantOK(text + counted + done)
	ask(`"messages":[{"role":"user","content":"Hello"}]`).wantOK(whole)

	ask(`"web_search_options":{}`).wantRefused(modelapi.RuleTool, "add web_search")
	ask(`"messages":[{"content":[{"type":"image_url","image_url":{"url":"https://a.test"}}]}]`).wantRefused(modelapi.RuleTool, "add web_fetch")
	w.do("POST", url, "{}", "Authorization: Bearer stranger").wantRefused(ruleForeign, "Authorization")

	if used := m.Read().Used.Total(); used.Requests != 3 || used.InputTokens != 3000 || used.CacheReadTokens != 1200 || used.OutputTokens != 150 ||
		used.Estimated || used.CostUnknown {
		t.Errorf("got %+v", used)
	}
}

func TestASpentBudgetRefusesTheNextRequest(t *testing.T) {
	t.Parallel()
	var m *meter.Meter
	m = meter.New(nil, func(context.Context, meter.Amount) (bool, error) {
		if m.Read().Used != nil {
			return false, meter.SpentError{Reason: "the well is dry"}
		}
		return true, nil
	})
	w := newWorld(t, setup{Config: withModel(modelapi.Anthropic, Models{Meter: m}), site: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, modelAnswer) }})
	w.do("POST", modelURL, question).wantOK(modelAnswer)
	w.do("POST", modelURL, question).wantRefused(ruleBudget, "the well is dry")
}

// BenchmarkModelRequest sends a conversation of a megabyte, beside the same to a credential's host that has no guard.
func BenchmarkModelRequest(b *testing.B) {
	var body strings.Builder
	body.WriteString(`{"model":"claude-sonnet-4-5","messages":[`)
	for n := 0; body.Len() < 1<<20; n++ {
		id := fmt.Sprintf("toolu_%024d", n)
		fmt.Fprintf(&body, `{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":"Bash","input":{"command":"cat main.go"}}]},`+
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":%[1]q,"content":%q}]},`, id, strings.Repeat("\tif err != nil { return \"no\" }\n", 50))
	}
	body.WriteString(`{"role":"user","content":"Go on."}]}`)
	for _, c := range []struct {
		name string
		api  modelapi.API
	}{{"baseline-unguarded", modelapi.Other}, {"guarded", modelapi.Anthropic}} {
		b.Run(c.name, func(b *testing.B) {
			w := newWorld(b, setup{Config: withModel(c.api, Models{}), site: func(w http.ResponseWriter, r *http.Request) {
				must(io.Copy(io.Discard, r.Body))
				fmt.Fprint(w, modelAnswer)
			}})
			b.ReportAllocs()
			for own := "X-Api-Key: " + w.placeholder("KEY"); b.Loop(); {
				w.do("POST", modelURL, body.String(), own).wantOK(modelAnswer)
			}
		})
	}
}
