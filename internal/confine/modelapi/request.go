package modelapi

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/paddock-app/paddock/internal/confine/meter"
)

const (
	// MaxBodyBytes is twice what Anthropic accepts.
	MaxBodyBytes = 64 << 20

	// bytesPerToken is on the low side, so that estimates are on the high one.
	bytesPerToken = 3
	// maxInputTokens keeps images from being estimated as more than a model can take.
	maxInputTokens = 1 << 20
	// longAnswerTokens is what a request is expected to get, unless it asks for less.
	longAnswerTokens = 4096
	// maxChoices is the most answers that OpenAI writes for one request.
	maxChoices = 128
)

// Request is a body that has been inspected.
type Request struct {
	// Body is what the provider must be sent: the bytes that were inspected, in pieces.
	Body [][]byte

	format    format
	model     string
	size      int64
	maxOutput int64 // for each answer; zero if the request sets none
	choices   int64 // how many answers it asks for; zero if it does not say
	// addedUsage says that the client did not ask for the chunk with the usage, and may not expect it.
	addedUsage bool
}

// Expected is a guess at what the request will use.
func (r *Request) Expected() meter.Count {
	return meter.Count{Model: r.model, Input: min(r.size/bytesPerToken+1, maxInputTokens), Output: r.output(longAnswerTokens, 0)}
}

// output estimates the tokens of all the request's answers, from a guess at each one's or from what
// has been seen of them together.
func (r *Request) output(each, seen int64) int64 {
	choices := max(r.choices, 1)
	guess := max(each*choices, seen, 1)
	return min(guess, cmp.Or(r.maxOutput*choices, guess))
}

// Inspect reads a request's body, and returns a [RefusedError] if that could make the provider contact
// another host by anything but the granted tools, or work without saying what it used.
func (r Route) Inspect(body []byte, granted []Tool) (*Request, error) {
	in := inspection{granted: granted, Request: Request{Body: [][]byte{body}, format: r.format, size: int64(len(body))}}
	// The walker finds duplicates itself, in bounded memory. Text that was cut inside a character is the provider's to judge.
	in.in = jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	in.object(in.field)
	end := in.in.InputOffset()
	if in.err == nil {
		if _, err := in.in.ReadToken(); !errors.Is(err, io.EOF) {
			in.refuse(RuleBody, "the body goes on after its JSON object")
		}
	}
	if in.err != nil {
		return nil, in.err
	}
	if r.format == chat && in.stream && !in.options.usage {
		in.Body, in.addedUsage = in.options.askForUsage(body, end), true
	}
	return &in.Request, nil
}

// inspection is one pass over a request.
type inspection struct {
	walker
	Request
	granted []Tool
	stream  bool
	options streamOptions
}

func (in *inspection) need(tool Tool, what string) {
	if !slices.Contains(in.granted, tool) {
		in.refuse(RuleTool, "%.100s would make the model's provider act where the gateway cannot see; do without it, "+
			"or ask the operator to add %s to the role's sandbox.network.provider_tools", what, tool)
	}
}

func (in *inspection) needIfSet(tool Tool, field string) {
	if in.isSet() {
		in.need(tool, "the field "+field)
	}
}

// field reads a field of the request itself. The APIs share a list, since a proxy may take one's fields in another.
func (in *inspection) field(name string) {
	switch name {
	case "model":
		in.readModel()
	case "stream":
		in.stream = in.flag(name)
	case "stream_options":
		in.options.read(&in.walker)
	case "max_tokens", "max_output_tokens", "max_completion_tokens":
		// A lenient server ignores another API's limit.
		if limit := in.count(); (name == "max_output_tokens") == (in.format == responses) {
			in.maxOutput = max(in.maxOutput, limit)
		}
	case "n":
		in.choices = min(in.count(), maxChoices)
	case "messages", "input", "system", "instructions":
		in.contents()
	case "tools":
		in.tools()
	case "background":
		if in.flag(name) {
			in.refuse(RuleBody, "a request in the background cannot be metered; leave out the field background")
		}
	case "prompt", "conversation":
		if in.isSet() {
			in.refuse(RuleBody, "a stored %s may hold tools that the gateway cannot see; send its content in the request", name)
		}
	case "mcp_servers":
		in.needIfSet(MCP, name)
	case "container":
		in.needIfSet(CodeExecution, name)
	case "web_search_options", "search_parameters", "enable_search", "plugins":
		in.needIfSet(WebSearch, name)
	case "metadata", "client_metadata", "functions", "prediction", "response_format", "text", "output_config", "output_format", "stop", "stop_sequences":
		in.skip() // Text and schemas.
	default:
		in.other(name)
	}
}

func (in *inspection) readModel() {
	in.model = in.word("model")
	if !isName(in.model) {
		in.refuse(RuleBody, "the model's name must be printable ASCII")
	} else if searchesTheWeb(in.model) {
		in.need(WebSearch, "the model "+in.model)
	}
}

func isName(text string) bool {
	return len(text) <= maxName && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// other reads a field that has no rule of its own. Agents gain settings with every release, so one
// passes unless it holds an address or a provider's tool.
func (in *inspection) other(name string) {
	in.texts(func(field, text string) {
		if tool, ok := providerTool(text); ok && strings.EqualFold(field, "type") {
			in.need(tool, "the type "+text+" in "+name)
		} else if strings.Contains(text, "://") {
			in.refuse(RuleBody, "the field %.50q holds an address, which the provider might contact; leave it out", name)
		} else if (oneOf(name, "models", "fallbacks") || field == "model") && searchesTheWeb(text) {
			in.need(WebSearch, "the model "+text)
		}
	})
}

// tools reads definitions of tools, which a lenient server might take from a string too.
func (in *inspection) tools() {
	in.each(in.tool, func() {
		if in.isSet() {
			in.refuse(RuleBody, "tools must be a list of objects")
		}
	})
}

// contents reads any number of contents, or bare text.
func (in *inspection) contents() { in.each(in.content, in.skip) }

// tool reads a tool's definition, whose type says who runs it.
func (in *inspection) tool() {
	kind, named := "", false
	in.object(func(name string) {
		switch name {
		case "type":
			kind = in.word("a tool's type")
		case "name":
			named = in.isSet()
		case "tools":
			in.tools()
		case "environment", "container":
			in.each(in.environment, func() { in.needIfSet(CodeExecution, name) })
		case "server_url", "connector_id", "tunnel_id":
			in.needIfSet(MCP, name)
		default:
			in.skip()
		}
	})
	if tool, ok := providerTool(kind); ok {
		in.need(tool, "the tool "+kind)
	} else if !in.format.harmlessTool(kind) || kind == "" && !named {
		in.refuse(RuleTool, "Paddock does not know tools of the type %q, which the provider might run itself; do without it", kind)
	}
}

// environment reads where a shell runs.
func (in *inspection) environment() {
	kind := ""
	in.object(func(name string) {
		switch name {
		case "type":
			kind = in.word("an environment's type")
		case "network_policy":
			in.needIfSet(WebFetch, name)
		default:
			in.skip()
		}
	})
	if kind != "local" {
		in.need(CodeExecution, "an environment that is not local")
	}
}

// content reads a message, an item of a conversation, a block of either, or a block's source.
func (in *inspection) content() {
	kind, remote := "", false
	in.object(func(name string) {
		switch name {
		case "type":
			kind = in.word("a content's type")
		case "content", "source", "output", "summary", "file", "tool", "tool_references", "tool_changes":
			in.contents()
		case "tools":
			in.listedTools(kind)
		case "definition", "tool_definition":
			in.tools()
		case "environment":
			in.each(in.environment, func() { in.needIfSet(CodeExecution, name) })
		case "url", "image_url", "file_url", "audio_url", "file_data":
			remote = in.address(name) || remote
		case "file_id":
			in.needIfSet(FileSearch, name)
		case "role", "id", "call_id", "tool_use_id", "name", "text", "input", "arguments", "data", "thinking", "signature", "encrypted_content", "refusal",
			"reasoning", "reasoning_content", "reasoning_details", "thinking_blocks", "tool_calls", "function_call", "action", "actions", "operation",
			"title", "context", "citations", "annotations", "logprobs", "stdout", "stderr", "code", "result", "results", "outputs", "queries", "error", "lines":
			in.skip() // What was said, and not what is to be done.
		default:
			in.other(name)
		}
	})
	switch tool, ok := providerTool(kind); {
	case ok:
		in.need(tool, "content of the type "+kind)
	case !in.format.harmlessContent(kind):
		in.refuse(RuleBody, "Paddock does not know content of the type %q; do without it", kind)
	case remote && kind == "web_search_result":
		in.need(WebSearch, "a search's result")
	case remote:
		in.need(WebFetch, "content that is given by its address")
	}
}

// listedTools reads the tools that an item brings. Those of an MCP server have no type.
func (in *inspection) listedTools(item string) {
	if oneOf(item, "mcp_list_tools", "mcp_tool_listing") {
		in.needIfSet(MCP, "tools")
	} else {
		in.tools()
	}
}

// address reads a field that holds data or says where that is, and reports whether it is elsewhere.
func (in *inspection) address(field string) (remote bool) {
	if kind := in.peek(); kind == '{' || kind == '[' {
		in.contents()
		return false
	}
	value := in.value()
	if field == "file_data" { // It may be bare base64, which has neither of these.
		return bytes.Contains(value, []byte(":")) && !bytes.HasPrefix(value, []byte(`"data:`)) || bytes.Contains(value, []byte(`\u`))
	}
	return value.Kind() != 'n' && !bytes.HasPrefix(value, []byte(`"data:`))
}

// streamOptions is the field by which Chat Completions are told to end a stream with its usage.
type streamOptions struct {
	usage bool
	// start and end are the offsets of the value, and are zero if there is none. others are its other fields.
	start, end int64
	others     []byte
}

func (o *streamOptions) read(w *walker) {
	o.start = w.in.InputOffset()
	if w.peek() == 'n' {
		w.skip()
	} else {
		w.object(func(name string) {
			if name == "include_usage" {
				o.usage = w.flag(name)
				return
			}
			value := w.value()
			if len(value) > maxName {
				w.refuse(RuleBody, "stream_options.%s is longer than %d bytes", name, maxName)
				return
			}
			o.others, _ = jsontext.AppendQuote(append(o.others, ','), name) // The name is ASCII.
			o.others = append(append(o.others, ':'), value...)
		})
	}
	o.end = w.in.InputOffset()
}

// askForUsage returns a body, whose object ends at an offset, with the option set.
func (o *streamOptions) askForUsage(body []byte, end int64) [][]byte {
	value := slices.Concat([]byte(`:{"include_usage":true`), o.others, []byte("}"))
	if o.end == 0 {
		return [][]byte{body[:end-1], []byte(`,"stream_options"`), value, body[end-1:]}
	}
	return [][]byte{body[:o.start], value, body[o.end:]}
}
