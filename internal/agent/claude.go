package agent

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
)

// ClaudeCodeOptions says how to start Claude Code.
type ClaudeCodeOptions struct {
	// Model and MaxTurns keep Claude Code's defaults when they are zero.
	Model       string
	MaxTurns    int
	Permissions Permissions
}

// Permissions says what becomes of Claude Code's permission checks, which nobody is there to answer.
type Permissions int

const (
	// SkipChecks suits a sandbox that holds the whole agent. Claude Code refuses it to root.
	SkipChecks Permissions = iota
	// AllowTools approves the ordinary tools by name, which comes closest for root.
	AllowTools
	// SetBySandbox passes no flag, for a sandbox that adds its own.
	SetBySandbox
)

// ClaudeCode is Anthropic's CLI, run headless. It loads no settings, hooks or MCP servers from the
// repository or from a home directory.
func ClaudeCode(options ClaudeCodeOptions) Agent {
	c := &claudeCode{options: options}
	c.emit = c.readEvent
	return c
}

type claudeCode struct {
	jsonLines
	options ClaudeCodeOptions
	last    *claudeResult
}

func (c *claudeCode) Args() []string {
	// A value is joined to its flag so that it cannot be read as another flag.
	args := []string{
		"claude", "--print", "--output-format=stream-json", "--verbose",
		"--setting-sources=", "--strict-mcp-config", "--no-session-persistence",
	}
	if c.options.Model != "" {
		args = append(args, "--model="+c.options.Model)
	}
	if c.options.MaxTurns > 0 {
		args = append(args, "--max-turns="+strconv.Itoa(c.options.MaxTurns))
	}
	switch c.options.Permissions {
	case SkipChecks:
		args = append(args, "--permission-mode=bypassPermissions")
	case AllowTools:
		args = append(args, "--permission-mode=dontAsk",
			"--allowedTools=Bash,Read,Write,Edit,Glob,Grep,NotebookEdit,WebFetch,WebSearch")
	case SetBySandbox:
	}
	return args
}

// Env turns off updates and telemetry, whose refusals would only clutter the report.
func (c *claudeCode) Env() []string {
	return []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
}

// claudeResult is the event with which Claude Code ends a run.
type claudeResult struct {
	Type    string   `json:"type"`
	Subtype string   `json:"subtype"`
	IsError bool     `json:"is_error"`
	Text    string   `json:"result"`
	Errors  []string `json:"errors"`
	Turns   int      `json:"num_turns"`
	CostUSD float64  `json:"total_cost_usd"`
	// Models covers subagents too, which the event's "usage" leaves out.
	Models map[string]struct {
		Input      int64 `json:"inputTokens"`
		CacheRead  int64 `json:"cacheReadInputTokens"`
		CacheWrite int64 `json:"cacheCreationInputTokens"`
		Output     int64 `json:"outputTokens"`
	} `json:"modelUsage"`
}

func (c *claudeCode) readEvent(line []byte) {
	var event claudeResult
	err := json.Unmarshal(line, &event)
	if event.Type != "result" {
		return
	}
	if err != nil {
		event.IsError, event.Errors = true, []string{"its result could not be read: " + err.Error()}
	}
	c.last = &event
}

func (c *claudeCode) Result(exitCode int) Result {
	c.flush()
	if c.last == nil {
		return Result{Failure: cmp.Or(exitFailure(exitCode), "the agent ended") + " before it reported a result"}
	}
	return Result{
		Summary: plainText(c.last.Text),
		Failure: cmp.Or(c.last.failure(), exitFailure(exitCode)),
		Usage:   c.last.usage(),
	}
}

// failure looks at both of the event's signals: a failed API call has the subtype "success".
func (r *claudeResult) failure() string {
	switch {
	case r.Subtype == "success" && !r.IsError:
		return ""
	case r.Subtype == "error_max_turns":
		return "the agent ran out of turns; raise the role's agent.max_turns"
	default:
		cause := plainText(cmp.Or(strings.Join(r.Errors, "; "), r.Text, r.Subtype))
		return "the agent reported an error: " + shorten(cause)
	}
}

func (r *claudeResult) usage() *Usage {
	usage := &Usage{CostUSD: max(0, r.CostUSD), Turns: r.Turns}
	for _, model := range r.Models {
		usage.InputTokens += model.Input + model.CacheRead + model.CacheWrite
		usage.OutputTokens += model.Output
	}
	return usage
}

// shorten cuts an error message to a length that suits one line of a report.
func shorten(message string) string {
	const limit = 1000
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit], "") + ellipsis
}
