package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/confine/modelapi"
	"github.com/paddock-app/paddock/roles"
)

func TestPrices(t *testing.T) {
	c := mustParse(t, "prices:\n  My-Model: {input: 4, output: 20}\n  free: {input: 0, output: 0}\n"+
		"  org/m-1.5: {input: 3, output: 15, cache_read: 0.003, cache_write: 4, cache_write_1h: 5}\n")
	for name, want := range (meter.Prices{
		"my-model":  {Input: 4, Output: 20, CacheRead: 4, CacheWrite: 5, CacheWrite1h: 8},
		"free":      {},
		"org/m-1.5": {Input: 3, Output: 15, CacheRead: 0.003, CacheWrite: 4, CacheWrite1h: 5},
	}) {
		if got, ok := c.Prices[name]; !ok || got != want {
			t.Errorf("%s costs %+v, want %+v", name, got, want)
		}
	}
	for text, want := range map[string]string{
		"m: {input: 3}":               "needs both input and output",
		"m:":                          "needs both input and output",
		"m: {input: -1, output: 1}":   "a price from 0",
		"m: {input: .nan, output: 1}": "a price from 0",
		"m: {input: $3, output: 1}":   "without a currency",
		"{m: {input: 1, output: 1}, M: {input: 1, output: 1}}": "twice",
	} {
		if _, err := Parse(roles.File{Name: "f", Data: []byte("prices:\n  " + text)}, anyVariable); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestACredentialsAPI(t *testing.T) {
	for entry, want := range map[string]modelapi.API{
		"ANTHROPIC_AUTH_TOKEN: {hosts: [llm.corp]":        modelapi.Anthropic,
		"CODEX_API_KEY: {hosts: [llm.corp]":               modelapi.OpenAI,
		"LLM_KEY: {hosts: ['API.anthropic.com:443']":      modelapi.Anthropic,
		"LLM_KEY: {hosts: [llm.corp], api: OpenAI":        modelapi.OpenAI,
		"OPENAI_API_KEY: {hosts: [llm.corp], api: other":  modelapi.Other,
		"AWS_BEARER_TOKEN_BEDROCK: {hosts: ['*.aws.com']": modelapi.Other,
		"NPM_TOKEN: {hosts: ['@npm']":                     "",
	} {
		name, _, _ := strings.Cut(entry, ":")
		if got := mustParse(t, "credentials:\n  "+entry+", value: made-up-key}").Credentials[name].API; got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
