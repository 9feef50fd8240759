package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxAnswers is how many of the model's answers are remembered, so that none counts twice.
const maxAnswers = 4096

// backgroundNotice corrects Claude Code's promise to wake the model when a background command ends.
// Paddock cannot tell a test run that the model is waiting for from a server that it has forgotten.
const backgroundNotice = "This session ends when you end your turn with no subagent at work. Background commands are then stopped, " +
	"and you are not woken for them. If you need a command's result, wait for it in the foreground before you end your turn."

// ClaudeCodeOptions says how to start Claude Code.
type ClaudeCodeOptions struct {
	// Model, MaxTurns and MaxCostUSD keep Claude Code's defaults when they are zero.
	Model       string
	MaxTurns    int
	MaxCostUSD  float64
	MCP         []MCPServer
	Permissions Permissions
	// Plugin, if set, is the directory of a plugin that holds the role's skills.
	Plugin string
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
	c := &claudeCode{options: options, answers: map[[sha256.Size]byte]tokens{}}
	c.emit = c.readEvent
	return c
}

type claudeCode struct {
	jsonLines
	options ClaudeCodeOptions
	// last is the result of the latest turn, and nil while one is under way.
	last *claudeResult
	// reported is the usage in the latest result, which covers the turns before it too.
	reported Usage
	// delegating says that a background task other than a command is running.
	delegating bool
	answers    map[[sha256.Size]byte]tokens // by a hash of the id, which may be of any length
	streamed   Usage
}

func (c *claudeCode) Args() []string {
	// A value is joined to its flag so that it cannot be read as another flag.
	args := []string{
		"claude", "--print", "--output-format=stream-json", "--verbose",
		"--setting-sources=", "--strict-mcp-config", "--no-session-persistence",
		// These promise a later turn, which will not come.
		"--disallowedTools=ScheduleWakeup,CronCreate,Monitor", "--append-system-prompt=" + backgroundNotice,
	}
	if c.options.Model != "" {
		args = append(args, "--model="+c.options.Model)
	}
	if c.options.MaxTurns > 0 {
		args = append(args, "--max-turns="+strconv.Itoa(c.options.MaxTurns))
	}
	if c.options.MaxCostUSD > 0 {
		args = append(args, "--max-budget-usd="+strconv.FormatFloat(c.options.MaxCostUSD, 'f', -1, 64))
	}
	for _, server := range c.options.MCP {
		args = append(args, "--mcp-config="+claudeMCPConfig(server), "--allowedTools=mcp__"+server.Name)
	}
	if c.options.Plugin != "" {
		args = append(args, "--plugin-dir="+c.options.Plugin, "--allowedTools=Skill")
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

func claudeMCPConfig(server MCPServer) string {
	headers := ""
	if server.TokenVariable != "" {
		headers = `"Authorization":` + quote("Bearer ${"+server.TokenVariable+"}")
	}
	return fmt.Sprintf(`{"mcpServers":{%s:{"type":"http","url":%s,"headers":{%s}}}}`, quote(server.Name), quote(server.URL), headers)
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
	CostUSD *float64 `json:"total_cost_usd"`
	// Models covers subagents too, which the event's "usage" leaves out.
	Models map[string]struct {
		Input      tokenCount `json:"inputTokens"`
		CacheRead  tokenCount `json:"cacheReadInputTokens"`
		CacheWrite tokenCount `json:"cacheCreationInputTokens"`
		Output     tokenCount `json:"outputTokens"`
	} `json:"modelUsage"`
}

// claudeMessage is the event for one block of the model's answer, a subagent's included.
type claudeMessage struct {
	Message struct {
		ID    string `json:"id"`
		Usage *struct {
			Input      tokenCount `json:"input_tokens"`
			CacheRead  tokenCount `json:"cache_read_input_tokens"`
			CacheWrite tokenCount `json:"cache_creation_input_tokens"`
			Output     tokenCount `json:"output_tokens"`
		} `json:"usage"`
	} `json:"message"`
}

func (c *claudeCode) readEvent(line []byte) {
	var event claudeResult
	err := json.Unmarshal(line, &event)
	switch event.Type {
	case "assistant":
		c.countMessage(line)
	case "system":
		c.readSystemEvent(line)
	case "result":
		if err != nil {
			event.IsError, event.Errors = true, []string{"its result could not be read: " + err.Error()}
		}
		turns := c.reported.Turns
		c.last, c.reported = &event, event.usage()
		c.reported.Turns += turns
	}
}

// claudeTask is something that Claude Code runs in the background.
type claudeTask struct {
	Type string `json:"task_type"`
}

func (c *claudeCode) readSystemEvent(line []byte) {
	var event struct {
		Subtype string       `json:"subtype"`
		Tasks   []claudeTask `json:"tasks"`
	}
	_ = json.Unmarshal(line, &event) // A field of another shape stays empty.
	switch event.Subtype {
	case "init": // which begins each turn
		c.last = nil
	case "background_tasks_changed":
		c.delegating = slices.ContainsFunc(event.Tasks, func(task claudeTask) bool { return task.Type != "local_bash" })
	}
}

func (c *claudeCode) Progress() Progress {
	switch {
	case c.delegating:
		return Delegating
	case c.last != nil:
		return Finished
	default:
		return Working
	}
}

// countMessage keeps a running total, in which each answer counts once however many blocks it has.
func (c *claudeCode) countMessage(line []byte) {
	var event claudeMessage
	if json.Unmarshal(line, &event) != nil || event.Message.Usage == nil {
		return
	}
	if len(c.answers) >= maxAnswers {
		clear(c.answers)
	}
	id, used := sha256.Sum256([]byte(event.Message.ID)), event.Message.Usage
	before, seen := c.answers[id]
	now := tokens{max(before.input, used.Input+used.CacheRead+used.CacheWrite), max(before.output, used.Output)}
	c.answers[id] = now
	c.streamed.add(now.input-before.input, now.output-before.output)
	if !seen {
		c.streamed.Turns++
	}
	c.last = nil // A background task can wake the agent after a result, which is then out of date.
}

// Usage has no cost while a turn is under way, since only a result carries one.
func (c *claudeCode) Usage() *Usage {
	switch {
	case c.last != nil:
		return new(c.reported)
	case c.streamed.Turns == 0:
		return nil
	}
	return &Usage{
		CostUnknown: true, Turns: c.streamed.Turns,
		InputTokens: max(c.streamed.InputTokens, c.reported.InputTokens), OutputTokens: max(c.streamed.OutputTokens, c.reported.OutputTokens),
	}
}

func (c *claudeCode) Result(exitCode int) Result {
	c.flush()
	result := Result{Usage: c.Usage()}
	if c.last == nil {
		result.Failure = unreported(exitCode)
		return result
	}
	result.Summary = plainText(c.last.Text)
	switch last := c.last; {
	case last.Subtype == "error_max_budget_usd":
		result.Failure, result.OverBudget = fmt.Sprintf("the agent was stopped at its budget of $%v", math.Round(c.options.MaxCostUSD*1e4)/1e4), true
	case last.Subtype == "error_max_turns":
		result.Failure = "the agent ran out of turns; raise the role's agent.max_turns"
	case last.Subtype != "success" || last.IsError: // A failed API call has the subtype "success".
		result.Failure = reportedFailure(cmp.Or(strings.Join(last.Errors, "; "), last.Text, last.Subtype))
	default:
		result.Failure = exitFailure(exitCode)
	}
	return result
}

func (r *claudeResult) usage() Usage {
	usage := Usage{Turns: max(0, r.Turns), CostUnknown: r.CostUSD == nil}
	if r.CostUSD != nil {
		usage.CostUSD = max(0, *r.CostUSD)
	}
	for _, model := range r.Models {
		usage.add(model.Input+model.CacheRead+model.CacheWrite, model.Output)
	}
	return usage
}
