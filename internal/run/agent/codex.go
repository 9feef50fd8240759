package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// CodexOptions says how to start Codex.
type CodexOptions struct {
	// Model and BaseURL default to Codex's own model, and to OpenAI.
	Model   string
	BaseURL string
	// Credentials are the variables that hold the run's secrets. The model's key is OPENAI_API_KEY,
	// unless CODEX_API_KEY is among them.
	Credentials []string
	MCP         []MCPServer
	// Home is where the host sees the agent's home directory.
	Home string
}

// Codex is OpenAI's CLI, run headless with its own sandbox off. It loads no settings, hooks or MCP
// servers from the repository or from a home directory.
func Codex(options CodexOptions) Agent {
	c := &codex{options: options, journal: codexJournal{home: options.Home, threads: map[string]*codexThread{}}}
	c.emit = c.readEvent
	return c
}

type codex struct {
	jsonLines
	options CodexOptions
	journal codexJournal

	summary   string
	lastError string // the latest error, which a retry may yet overcome
	completed bool
	total     codexTokens
}

func (c *codex) Args() []string {
	key := "OPENAI_API_KEY"
	if slices.Contains(c.options.Credentials, "CODEX_API_KEY") {
		key = "CODEX_API_KEY"
	}
	args := []string{
		"codex", "exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules",
		"--dangerously-bypass-approvals-and-sandbox",
		"--config=features.plugins=false", "--config=features.hooks=false",
		// A provider that cannot be reached should fail the run, and not use up its time.
		"--config=features.unbounded_connection_retries=false",
		"--config=check_for_update_on_startup=false", "--config=analytics.enabled=false",
		// The provider would search on the agent's behalf, around the gateway.
		`--config=web_search="disabled"`,
		// Without this a server that is slow to start is left out of the only turn.
		"--config=mcp_optional_startup_grace_ms=60000",
		`--config=model_provider="paddock"`,
		fmt.Sprintf(`--config=model_providers.paddock={name="paddock",wire_api="responses",base_url=%s,env_key=%s}`,
			quote(cmp.Or(c.options.BaseURL, "https://api.openai.com/v1")), quote(key)),
	}
	if c.options.Model != "" {
		args = append(args, "--model="+c.options.Model)
	}
	for _, server := range c.options.MCP {
		token := ""
		if server.TokenVariable != "" {
			token = ",bearer_token_env_var=" + quote(server.TokenVariable)
		}
		// The broker times calls, and can say why one ran out.
		args = append(args, fmt.Sprintf("--config=mcp_servers.%s={url=%s%s,startup_timeout_sec=60,tool_timeout_sec=86400}", server.Name, quote(server.URL), token))
	}
	return append(args, "-")
}

func (c *codex) Env() []string { return nil }

// codexTokens counts cached input within Input, and reasoning within Output.
type codexTokens struct {
	Input  tokenCount `json:"input_tokens"`
	Output tokenCount `json:"output_tokens"`
}

func (c *codex) readEvent(line []byte) {
	var event struct {
		Type    string                      `json:"type"`
		Message string                      `json:"message"`
		Error   struct{ Message string }    `json:"error"`
		Item    struct{ Type, Text string } `json:"item"`
		Usage   codexTokens                 `json:"usage"`
	}
	_ = json.Unmarshal(line, &event) // A field of another shape stays empty.
	switch event.Type {
	case "item.completed":
		if event.Item.Type == "agent_message" {
			c.summary = event.Item.Text
		}
	case "error":
		c.lastError = event.Message
	case "turn.failed":
		c.completed, c.lastError = false, cmp.Or(event.Error.Message, c.lastError, "its turn failed")
	case "turn.completed":
		c.completed, c.total = true, event.Usage
	}
}

// Usage draws on the journal, since the output has a count only after a success, and without subagents.
func (c *codex) Usage() *Usage {
	usage := c.journal.usage()
	usage.InputTokens = max(usage.InputTokens, int64(c.total.Input))
	usage.OutputTokens = max(usage.OutputTokens, int64(c.total.Output))
	if usage.Tokens() == 0 {
		return nil
	}
	usage.CostUnknown = true
	return &usage
}

func (c *codex) Progress() Progress {
	if c.completed {
		return Finished
	}
	return Working
}

func (c *codex) Result(exitCode int) Result {
	c.flush()
	result := Result{Summary: plainText(c.summary), Usage: c.Usage()}
	switch {
	case c.completed:
		result.Failure = exitFailure(exitCode)
	case c.lastError != "":
		result.Failure = reportedFailure(c.lastError)
	default:
		result.Failure = unreported(exitCode)
	}
	return result
}
