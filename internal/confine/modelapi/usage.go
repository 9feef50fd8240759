package modelapi

import (
	"cmp"
	"encoding/json"

	"github.com/paddock-app/paddock/internal/confine/meter"
)

// maxTokens is far more than any request uses, and far less than would overflow a sum.
const maxTokens = 1 << 32

// tokens is a number from an answer, brought into range. It only grows, so a later null or zero loses nothing.
type tokens int64

func (t *tokens) UnmarshalJSON(data []byte) error {
	var n float64
	err := json.Unmarshal(data, &n)
	*t = max(*t, tokens(min(max(n, 0), maxTokens)))
	return err
}

// usage is the field of that name in any of the APIs.
type usage struct {
	Input  tokens `json:"input_tokens"`
	Output tokens `json:"output_tokens"`

	// Anthropic counts the cache's tokens beside Input.
	CacheRead  tokens `json:"cache_read_input_tokens"`
	CacheWrite tokens `json:"cache_creation_input_tokens"`
	Lifetimes  struct {
		Hour tokens `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Tools struct {
		Searches tokens `json:"web_search_requests"`
	} `json:"server_tool_use"`
	Speed  string
	Region string `json:"inference_geo"`
	// Iterations has each pass of a model, with those that the counts above leave out. Only they have a Model.
	Iterations []usage
	Model      string

	// OpenAI counts them within it.
	Prompt        tokens       `json:"prompt_tokens"`
	Completion    tokens       `json:"completion_tokens"`
	InputDetails  inputDetails `json:"input_tokens_details"`
	PromptDetails inputDetails `json:"prompt_tokens_details"`
	// Total is the only count that includes reasoning, on some other servers with OpenAI's API.
	Total tokens `json:"total_tokens"`
}

type inputDetails struct {
	CacheRead  tokens `json:"cached_tokens"`
	CacheWrite tokens `json:"cache_write_tokens"`
}

// counts returns at least one.
func (u usage) counts(f format, model, tier string) (counts []meter.Count) {
	surcharge := 1.0
	if u.Speed == "fast" || tier == "priority" || tier == "fast" {
		surcharge = 2
	}
	if u.Region == "us" {
		surcharge *= 1.1
	}
	if f != messages {
		input, cache := max(u.Input, u.Prompt), cmp.Or(u.InputDetails, u.PromptDetails)
		return []meter.Count{{
			Model: model, Input: int64(max(0, input-cache.CacheRead-cache.CacheWrite)), CacheRead: int64(cache.CacheRead),
			CacheWrite: int64(cache.CacheWrite), Output: int64(max(u.Output, u.Completion, u.Total-input)), Surcharge: surcharge,
		}}
	}
	passes := u.Iterations
	if len(passes) == 0 {
		passes = []usage{u}
	}
	for _, pass := range passes {
		if !isName(pass.Model) {
			pass.Model = ""
		}
		counts = append(counts, meter.Count{
			Model: cmp.Or(pass.Model, model), Input: int64(pass.Input), CacheRead: int64(pass.CacheRead), Output: int64(pass.Output),
			CacheWrite: int64(max(0, pass.CacheWrite-pass.Lifetimes.Hour)), CacheWrite1h: int64(pass.Lifetimes.Hour), Surcharge: surcharge,
		})
	}
	counts[len(counts)-1].Searches = int64(u.Tools.Searches)
	return counts
}
