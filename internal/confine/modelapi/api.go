// Package modelapi reads the requests and answers of Anthropic's Messages API, and of OpenAI's Responses
// and Chat Completions. It says which requests an agent may make, and what an answer used. It does no I/O.
package modelapi

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// API is the protocol of a model's host.
type API string

// The APIs that a credential can name.
const (
	Anthropic API = "anthropic"
	OpenAI    API = "openai"
	// Other is a model's API that this package cannot read.
	Other API = "other"
)

// Guarded reports whether the gateway guards and meters the hosts that have the API.
func (a API) Guarded() bool { return a == Anthropic || a == OpenAI }

// OfHost returns the API of a provider's own host, and nothing for any other.
func OfHost(name string) API {
	switch {
	case name == "api.anthropic.com":
		return Anthropic
	case name == "api.openai.com", strings.HasSuffix(name, ".api.openai.com"):
		return OpenAI
	default:
		return ""
	}
}

// ErrorBody returns an error as the API's clients expect it.
func (a API) ErrorBody(status int, code, message string) []byte {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
		Code    string `json:"code,omitempty"`
	}
	body := struct {
		Type  string `json:"type,omitempty"`
		Error detail `json:"error"`
	}{Error: detail{"invalid_request_error", message, code}}
	if a == Anthropic {
		body.Type, body.Error = "error", detail{Type: "permission_error", Message: message}
	}
	if status >= http.StatusInternalServerError {
		body.Error.Type = "api_error"
	}
	data, _ := json.Marshal(body) // Strings can always be encoded.
	return data
}

// Tool is a kind of tool that the provider runs itself, beyond the gateway's sight.
type Tool string

// The tools that a role can have.
const (
	WebSearch Tool = "web_search"
	// WebFetch covers images and documents that are given by their address too.
	WebFetch        Tool = "web_fetch"
	CodeExecution   Tool = "code_execution"
	MCP             Tool = "mcp"
	ImageGeneration Tool = "image_generation"
	// FileSearch covers every use of a file that is stored in the operator's account.
	FileSearch Tool = "file_search"
)

// Tools lists every [Tool].
func Tools() []Tool {
	return []Tool{WebSearch, WebFetch, CodeExecution, MCP, ImageGeneration, FileSearch}
}

// The rules by which a request is refused.
const (
	RuleRoute = "model: route"
	RuleBody  = "model: request"
	RuleTool  = "model: provider tool"
)

// RefusedError says why a request may not be sent.
type RefusedError struct{ Rule, Reason string }

func (e RefusedError) Error() string { return e.Reason }

func oneOf(word string, choices ...string) bool { return slices.Contains(choices, word) }
