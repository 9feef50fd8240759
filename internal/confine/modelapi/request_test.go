package modelapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func TestRoutes(t *testing.T) {
	t.Parallel()
	own, anywhere := Site{Anthropic, []string{""}}, Site{API: OpenAI}
	proxied := Site{OpenAI, []string{"/v1/acme/openai"}}
	for _, c := range []struct {
		site    Site
		request string
		allowed bool
	}{
		{own, "POST /v1/messages?beta=true", true},
		{own, "POST /v1/messages/count_tokens", true},
		{own, "GET /v1/models/claude-opus-5", true},
		{own, "GET /api/claude_code/policy_limits", true},
		{own, "POST /v1/files", false},
		{own, "GET /v1/files", false},
		{own, "POST /v1/messages/batches", false},
		{own, "POST /v1/messages/", false},
		{own, "POST /v1/Messages", false},
		{own, "POST /v1/sessions/1/messages", false},
		{own, "POST /v1/responses", false},
		{own, "PUT /v1/messages", false},
		{own, "POST /v1/models", false},
		{own, "GET /v1/models/..", false},
		{own, "GET /v1/models/..%2ffiles", false},
		{own, "POST /v1/messages?api_base=x", false},
		{own, "POST /v1/messages?beta=true;background=1", false},
		{anywhere, "POST /responses", true},
		{anywhere, "POST /team/openai/v1/responses/compact", true},
		{anywhere, "POST /openai/deployments/d/chat/completions?api-version=1", true},
		{anywhere, "POST /v1/files/responses", false},
		{anywhere, "POST /files/../v1/responses", false},
		{anywhere, "POST /files;/v1/responses", false},
		{anywhere, "POST /files%3f/v1/responses", false},
		{anywhere, "POST /v1/batches", false},
		{anywhere, "GET /v1/responses", false},
		{proxied, "POST /v1/acme/openai/responses", true},
		{proxied, "POST /v1/stranger/openai/responses", false},
		{proxied, "POST /v1/responses", false},
	} {
		method, target, _ := strings.Cut(c.request, " ")
		u, err := url.ParseRequestURI(target)
		if err != nil {
			t.Fatal(err)
		}
		_, err = c.site.Route(method, u)
		if refused, _ := errors.AsType[RefusedError](err); (err == nil) != c.allowed || err != nil && refused.Rule != RuleRoute {
			t.Errorf("%s on %v: got %v", c.request, c.site, err)
		}
	}
}

func inspect(f format, body string, granted ...Tool) (*Request, error) {
	return Route{format: f}.Inspect([]byte(body), granted)
}

func blocks(content string) string {
	return `{"messages":[{"role":"user","content":[` + content + `]}]}`
}

// needingTools are refused, unless the role has the tool.
func needingTools() []struct {
	format format
	tool   Tool
	body   string
} {
	const image = `{"type":"image","source":{"url":"https://a.test/x","type":"url"}}`
	return []struct {
		format format
		tool   Tool
		body   string
	}{
		{messages, WebSearch, `{"tools":[{"name":"web_search","type":"web_search_20250305"}]}`},
		{messages, WebFetch, `{"tools":[{"name":"Bash"},{"type":"web_fetch_20991231","name":"x"}]}`},
		{messages, WebFetch, `{"t\u006fols":[{"t\u0079pe":"web\u005ffetch_20250910"}]}`},
		{messages, WebFetch, blocks(image)},
		{messages, WebFetch, blocks(`{"type":"tool_result","content":[{"type":"document","source":{"type":"content","content":[` + image + `]}}]}`)},
		{messages, WebFetch, `{"system":[` + image + `]}`},
		{messages, WebSearch, blocks(`{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"web_search_20260318"}}}`)},
		{messages, WebSearch, blocks(`{"type":"web_search_tool_result","content":[{"url":"https://a.test","type":"web_search_result"}]}`)},
		{messages, WebFetch, `{"novel":{"list":[1,{"type":"web_fetch_20250910"}]}}`},
		{messages, MCP, `{"mcp_servers":[{"url":"https://a.test"}]}`},
		{messages, CodeExecution, `{"container":"c"}`},
		{messages, CodeExecution, `{"tools":[{"type":"code_execution_20260521"}]}`},
		{messages, FileSearch, blocks(`{"type":"document","source":{"type":"file","file_id":"f"}}`)},
		{responses, WebSearch, `{"tools":[{"type":"web_search_preview_2025_03_11"}]}`},
		{responses, WebSearch, `{"input":[{"tools":[{"type":"namespace","tools":[{"type":"web_search"}]}],"type":"additional_tools"}]}`},
		{responses, MCP, `{"input":[{"type":"tool_search_output","tools":[{"type":"mcp","server_url":"https://a.test"}]}]}`},
		{responses, WebFetch, `{"input":[{"type":"function_call_output","output":[{"type":"input_image","image_url":"https://a.test"}]}]}`},
		{responses, WebFetch, `{"instructions":[{"content":[{"type":"input_file","file_url":"//a.test"}]}]}`},
		{responses, WebFetch, `{"input":[{"type":"computer_call_output","output":{"type":"computer_screenshot","image_url":" https://a.test"}}]}`},
		{responses, CodeExecution, `{"tools":[{"type":"shell","environment":{"type":"container_auto"}}]}`},
		{responses, CodeExecution, `{"tools":[{"type":"code_interpreter","container":{"type":"auto"}}]}`},
		{responses, CodeExecution, `{"input":[{"type":"code_interpreter_call","outputs":[{"type":"image","url":"https://a.test"}]}]}`},
		{responses, ImageGeneration, `{"tools":[{"type":"image_generation"}]}`},
		{responses, WebSearch, `{"tool_choice":{"type":"web_search_preview"}}`},
		{chat, WebSearch, `{"web_search_options":{}}`},
		{chat, WebSearch, `{"model":"GPT-4o-Search-Preview"}`},
		{chat, WebSearch, `{"model":"none","models":["openai/gpt-5","openai/gpt-5:online"]}`},
		{chat, WebSearch, `{"model":"none","fallbacks":[{"model":"gpt-4o-search-preview"}]}`},
		{chat, WebFetch, blocks(`{"type":"image_url","image_url":{"url":"https://a.test"}}`)},
		{chat, WebFetch, blocks(`{"type":"file","file":{"file_data":"https://a.test"}}`)},
	}
}

func TestAProvidersToolNeedsItsOwnGrant(t *testing.T) {
	t.Parallel()
	for _, c := range needingTools() {
		others := slices.DeleteFunc(Tools(), func(tool Tool) bool { return tool == c.tool })
		_, err := inspect(c.format, c.body, others...)
		if refused, _ := errors.AsType[RefusedError](err); refused.Rule != RuleTool || !strings.Contains(refused.Reason, "add "+string(c.tool)+" to") {
			t.Errorf("%s without %s: got %v", c.body, c.tool, err)
		}
		if _, err := inspect(c.format, c.body, c.tool); err != nil {
			t.Errorf("%s with %s: %v", c.body, c.tool, err)
		}
	}
}

func TestWhatNoGrantAllows(t *testing.T) {
	t.Parallel()
	for body, reason := range map[string]string{
		``:                             "not valid JSON",
		`[]`:                           "where an object belongs",
		`{"model":"m"`:                 "not valid JSON",
		`{"model":"m"} {"tools":1}`:    "goes on",
		"\ufeff{}":                     "not valid JSON",
		`{"input":[`:                   "not valid JSON",
		`{"tools":[],"tools":[]}`:      "twice",
		`{"tools":[],"tool\u0073":[]}`: "twice",
		`{"tools":[{"type":"mcp","type":"function"}]}`: "twice",
		`{"Tools":[]}`:       "lower-case",
		`{"toolſ":[]}`:       "lower-case",
		`{"tools\u0000":[]}`: "lower-case",
		`{"input":[{"Image_URL":"https://a.test"}]}`:  "lower-case",
		`{"tools":[{"type":"teleport"}]}`:             `"teleport"`,
		`{"tools":[{"type":"WEB_SEARCH"}]}`:           `"WEB_SEARCH"`,
		`{"tools":[{"type":["web_search"]}]}`:         "must be a string",
		`{"tools":[{"google_search":{}}]}`:            "does not know",
		`{"tools":"[{\"type\":\"web_search\"}]"}`:     "must be a list",
		`{"tools":["web_search"]}`:                    "must be a list",
		`{"input":[{"type":"input_video"}]}`:          `"input_video"`,
		`{"input":[{"link":"https:\/\/a.test"}]}`:     "holds an address",
		`{"api_base":"https://a.test"}`:               "holds an address",
		`{"background":true}`:                         "cannot be metered",
		`{"background":"true"}`:                       "true or false",
		`{"stream":1}`:                                "true or false",
		`{"prompt":{"id":"p"}}`:                       "stored prompt",
		`{"model":"a\nb"}`:                            "printable",
		`{"input":` + strings.Repeat("[", 100) + `]}`: "nested",
		`{"stream_options":{"Include_Usage":false}}`:  "lower-case",
	} {
		if _, err := inspect(responses, body, Tools()...); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want %q", body, err, reason)
		}
	}
}

func TestOrdinaryRequestsPassAsTheyAre(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","properties":{"URL":{"type":"url"},"tools":{"$ref":"https://a.test"}}}`
	for _, c := range []struct {
		format format
		body   string
	}{
		{messages, `{"tools":[{"name":"web_search","input_schema":` + schema + `},{"type":"tool_search_tool_bm25_20251119"},{"type":"bash_20250124"}],
			"tool_choice":{"type":"tool","name":"web_search"},"mcp_servers":[ ],"container":null,"novel":{"Deep":[true,"x"]}}`},
		{messages, blocks(`{"type":"text","text":"see https://a.test \ud83d"},{"type":"tool_use","input":{"url":"https://a.test","type":"url"}},
			{"type":"tool_result","content":"https://a.test"},{"type":"image","source":{"type":"base64","data":"AA"}}`)},
		{responses, `{"background":false,"input":[{"type":"function_call","arguments":"https://a.test"},{"type":"function_call_output","output":"https://a.test"},
			{"content":[{"type":"input_image","image_url":"data:image/png;base64,AA","file_id":null}]}],"text":{"format":` + schema + `},
			"tools":[{"type":"shell","environment":{"type":"local"}},{"type":"function","parameters":` + schema + `}]}`},
		{chat, `{"stream":true,"stream_options":{"include_usage":true},"tools":null,"messages":[{"content":null,"tool_calls":[{"function":{"arguments":"https://a.test"}}]}]}`},
	} {
		if got, err := inspect(c.format, c.body); err != nil || string(bytes.Join(got.Body, nil)) != c.body {
			t.Errorf("%s: %v", c.body, err)
		}
	}
}

func TestAChatStreamIsAskedForItsUsage(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`{"stream":true } `:                                                `{"stream":true ,"stream_options":{"include_usage":true}} `,
		`{"stream_options" : null,"stream":true}`:                          `{"stream_options":{"include_usage":true},"stream":true}`,
		`{"stream":true,"stream_options":{"a":[1],"include_usage":false}}`: `{"stream":true,"stream_options":{"include_usage":true,"a":[1]}}`,
		`{"stream":false}`:                                                 `{"stream":false}`,
	} {
		got, err := inspect(chat, body)
		if err != nil {
			t.Fatal(err)
		}
		if sent := string(bytes.Join(got.Body, nil)); sent != want {
			t.Errorf("%s is sent as %s, want %s", body, sent, want)
		}
	}
}

// FuzzInspect holds what passes against another parser, which ignores case and takes the last of two fields.
func FuzzInspect(f *testing.F) {
	for _, c := range needingTools() {
		f.Add(uint8(c.format), c.body)
	}
	f.Add(uint8(chat), `{"stream":true,"stream_options":{"a":1},"tools":[{"type":"function"}]}`)
	f.Fuzz(func(t *testing.T, n uint8, body string) {
		format := []format{chat, messages, responses}[n%3]
		request, err := inspect(format, body)
		if err != nil {
			return
		}
		sent := bytes.Join(request.Body, nil)
		var read struct {
			Background, Stream bool
			Tools              []struct{ Type string }
			Options            struct {
				Usage bool `json:"include_usage"`
			} `json:"stream_options"`
		}
		_ = json.Unmarshal(sent, &read)
		harmful := slices.ContainsFunc(read.Tools, func(tool struct{ Type string }) bool { return !format.harmlessTool(tool.Type) })
		if !json.Valid(sent) || harmful || read.Background || format == chat && read.Stream && !read.Options.Usage {
			t.Errorf("%s is sent", sent)
		}
	})
}
