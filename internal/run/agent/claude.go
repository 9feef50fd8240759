package agent

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/tail"
)

// maxAnswers is how many of the model's answers are remembered, so that none counts twice.
const maxAnswers = 4096

// backgroundNotice corrects Claude Code's promise to wake the model when a background command ends.
// Paddock cannot tell a test run that the model is waiting for from a server that it has forgotten.
const backgroundNotice = "This session ends when you end your turn with no subagent at work. Background commands are then stopped, " +
	"and you are not woken for them. If you need a command's result, wait for it in the foreground before you end your turn."

// ClaudeCode is Anthropic's CLI, run headless. It loads no settings, hooks or MCP servers from the
// repository or from a home directory.
const ClaudeCode Kind = "claude-code"

func describeClaudeCode() Descriptor {
	return Descriptor{
		Kind: ClaudeCode, Program: "claude", NPMPackage: "@anthropic-ai/claude-code",
		Shells: []string{"bash", "zsh"},
		Provider: Provider{
			BaseURL: "https://api.anthropic.com", BaseURLVariable: "ANTHROPIC_BASE_URL",
			ModelsPath: "v1/models", ModelsHeader: http.Header{"Anthropic-Version": {"2023-06-01"}},
			Keys: []Key{
				{Variable: "ANTHROPIC_API_KEY", Header: "X-Api-Key"},
				{Variable: "ANTHROPIC_AUTH_TOKEN", Header: "Authorization", Scheme: "Bearer ", ThirdParty: true},
				{Variable: "CLAUDE_CODE_OAUTH_TOKEN", Prefix: "sk-ant-oat"},
			},
			SwitchVariables: []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"},
		},
		VariablePrefixes: []string{"ANTHROPIC_", "CLAUDE_"},
		Paths: Paths{
			Project: []ProjectPath{
				{Name: ".claude", Loaded: []string{
					"settings.json", "settings.local.json", "skills", "agents", "commands", "hooks", "workflows", "scheduled_tasks.json",
				}},
				{Name: ".claude.json"},
				{Name: ".mcp.json"},
			},
			Home: []string{".claude", ".claude.json"}, HomeVariable: "CLAUDE_CONFIG_DIR",
			Installed: []string{".claude/local"},
			Usage:     ".claude",
			Ignored:   []string{"**/.claude/worktrees/"},
		},
		Conversations: Conversations{Pattern: ".claude/projects/*/*.jsonl", Restored: ".claude/projects/paddock/%s.jsonl", Totals: `"type":"cost-state"`},
		Message:       func(text string) string { return claudeInput(newUUID(messagePrefix), text) },
		Guidance:      Guidance{Files: []string{"CLAUDE.md", ".claude/CLAUDE.md"}, Rules: []string{".claude/rules"}, Skills: []string{".claude/skills"}},
		LimitsTurns:   true,
		New:           newClaudeCode,
		entries:       claudeEntries,
	}
}

// The first groups of the UUIDs that Paddock makes. A conversation's sorts before that of any which the agent starts itself.
const conversationPrefix, promptPrefix, messagePrefix = "00000000", "00000001", "00000002"

func newUUID(prefix string) string {
	var b [10]byte
	rand.Read(b[:])
	return fmt.Sprintf("%s-%x-40%x-80%x-%x", prefix, b[:2], b[2:3], b[3:4], b[4:])
}

func claudeInput(uuid, text string) string {
	return `{"type":"user","uuid":"` + uuid + `","message":{"role":"user","content":[{"type":"text","text":` + quote(text) + "}]}}\n"
}

func newClaudeCode(options Options) Agent {
	c := &claudeCode{options: options, conversation: newUUID(conversationPrefix), answers: map[[sha256.Size]byte]tokens{}}
	c.emit = c.readEvent
	return c
}

type claudeCode struct {
	jsonLines
	options Options
	// conversation is the id of a new one.
	conversation string
	// last is the result of the latest turn, and nil while one is under way.
	last *claudeEvent
	// reported is the usage in the latest result, which covers the turns before it too.
	reported Usage
	// delegating says that a background task other than a command is running.
	delegating bool
	answers    map[[sha256.Size]byte]tokens // by a hash of the id, which may be of any length
	streamed   Usage
}

// Input mentions each image, which has Claude Code attach it.
func (c *claudeCode) Input(prompt string) string {
	var mentions strings.Builder
	for _, image := range c.options.Images {
		mentions.WriteString("\n@\"" + image + `"`)
	}
	return claudeInput(newUUID(promptPrefix), prompt+mentions.String())
}

func (c *claudeCode) Args() []string {
	// A value is joined to its flag so that it cannot be read as another flag.
	args := []string{
		"claude", "--print", "--output-format=stream-json", "--verbose",
		"--setting-sources=", "--strict-mcp-config", "--input-format=stream-json", "--replay-user-messages",
		// These promise a later turn, which will not come.
		"--disallowedTools=ScheduleWakeup,CronCreate,Monitor", "--append-system-prompt=" + backgroundNotice,
	}
	if c.options.Gateway {
		// The gateway decides what may be fetched, and would not let each host's name be sent to the provider.
		args = append(args, `--settings={"skipWebFetchPreflight":true}`)
		if !c.options.WebSearch {
			args = append(args, "--disallowedTools=WebSearch")
		}
	}
	if c.options.Resume != "" {
		args = append(args, "--resume="+c.options.Resume)
	} else {
		args = append(args, "--session-id="+c.conversation)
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
	return fmt.Sprintf(`{"mcpServers":{%s:{"type":"http","url":%s,"headers":{%s},"timeout":%d}}}`,
		quote(server.Name), quote(server.URL), headers, mcpCallTimeout.Milliseconds())
}

// Env turns off updates and telemetry, whose refusals would only clutter the report.
func (c *claudeCode) Env() []string {
	env := []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	if len(c.options.MCP) > 0 {
		env = append(env, fmt.Sprintf("MCP_TIMEOUT=%d", c.options.MCPStartTimeout.Milliseconds()))
	}
	return env
}

// claudeEvent is a line of Claude Code's stream-json.
type claudeEvent struct {
	Type, Subtype string

	// These are set in a "system" event.
	Model string
	Tasks []claudeTask

	// These are set in an "assistant" or "user" event, which holds one block of a message.
	Parent  string `json:"parent_tool_use_id"`
	Message struct {
		ID      string
		Content []claudeBlock
		Usage   *struct {
			Input      tokenCount `json:"input_tokens"`
			CacheRead  tokenCount `json:"cache_read_input_tokens"`
			CacheWrite tokenCount `json:"cache_creation_input_tokens"`
			Output     tokenCount `json:"output_tokens"`
		}
	}

	// IsReplay marks a "user" event that repeats a line of the input, as the model is given it.
	IsReplay bool
	UUID     string

	// These are set in a "result" event, which ends a turn.
	IsError bool   `json:"is_error"`
	Text    string `json:"result"`
	Errors  []string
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

// claudeTask is something that Claude Code runs in the background.
type claudeTask struct {
	Type string `json:"task_type"`
}

type claudeBlock struct {
	Type, Text, Thinking, Name, ID string
	Call                           string `json:"tool_use_id"`
	Input                          json.RawMessage
	Content                        content
	IsError                        bool `json:"is_error"`
}

// failed reports whether a result is an error. A failed API call has the subtype "success".
func (e *claudeEvent) failed() bool { return e.IsError || e.Subtype != "success" }

// cause returns why a result failed, with sep between its errors.
func (e *claudeEvent) cause(sep string) string {
	return cmp.Or(strings.Join(e.Errors, sep), e.Text, e.Subtype)
}

func (c *claudeCode) readEvent(line []byte) {
	var event claudeEvent
	err := json.Unmarshal(line, &event) // A field of another shape stays empty, which matters only in a result.
	switch event.Type {
	case "assistant":
		c.countMessage(&event)
	case "system":
		c.readSystemEvent(&event)
	case "user":
		if event.IsReplay && strings.HasPrefix(event.UUID, messagePrefix) && c.options.Heard != nil {
			c.options.Heard()
		}
	case "result":
		if err != nil {
			event.IsError, event.Errors = true, []string{"its result could not be read: " + err.Error()}
		}
		turns := c.reported.Turns
		c.last, c.reported = &event, event.usage()
		c.reported.Turns += turns
	}
}

func (c *claudeCode) readSystemEvent(event *claudeEvent) {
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
func (c *claudeCode) countMessage(event *claudeEvent) {
	if event.Message.Usage == nil {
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
	result.Summary = tail.PlainText(c.last.Text)
	switch last := c.last; {
	case last.Subtype == "error_max_budget_usd":
		result.Failure, result.OverBudget = fmt.Sprintf("the agent was stopped at its budget of $%v", math.Round(c.options.MaxCostUSD*1e4)/1e4), true
	case last.Subtype == "error_max_turns":
		result.Failure = "the agent ran out of turns; raise the role's agent.max_turns"
	case last.failed():
		result.Failure = reportedFailure(last.cause("; "))
	default:
		result.Failure = exitFailure(exitCode)
	}
	return result
}

func (e *claudeEvent) usage() Usage {
	usage := Usage{Turns: max(0, e.Turns), CostUnknown: e.CostUSD == nil}
	if e.CostUSD != nil {
		usage.CostUSD = max(0, *e.CostUSD)
	}
	for _, model := range e.Models {
		usage.add(model.Input+model.CacheRead+model.CacheWrite, model.Output)
	}
	return usage
}

// claudeEntries turns an event into transcript entries.
func claudeEntries(line []byte) (entries []Entry, known bool) {
	var event claudeEvent
	if json.Unmarshal(line, &event) != nil {
		return nil, false
	}
	if event.IsReplay {
		return nil, true
	}
	switch event.Type {
	case "system":
		return claudeSystemEntries(event), true
	case "assistant", "user":
		for _, block := range event.Message.Content {
			entry := block.entry(event.Type == "assistant")
			entry.Call, entry.Nested = cmp.Or(block.Call, block.ID), event.Parent != ""
			entries = append(entries, entry)
		}
		return entries, true
	case "result":
		if event.failed() {
			return []Entry{{Kind: EntryNote, Subject: "Claude Code stopped with an error", Text: event.cause("\n"), Failed: true}}, true
		}
		return []Entry{{Kind: EntryNote, Subject: fmt.Sprintf("Claude Code finished in turn %d", event.Turns)}}, true
	case "rate_limit_event", "tool_progress", "command_lifecycle":
		return nil, true
	}
	return nil, false
}

func claudeSystemEntries(event claudeEvent) []Entry {
	switch event.Subtype {
	case "init":
		return []Entry{{Kind: EntryNote, Subject: "Claude Code started with " + event.Model}}
	case "compact_boundary":
		return []Entry{{Kind: EntryNote, Subject: "The conversation was summarised to make room"}}
	case "api_retry":
		return []Entry{{Kind: EntryNote, Subject: "A request to the model failed, and is tried again", Failed: true}}
	}
	return nil // The rest is progress for a terminal to draw.
}

func (b claudeBlock) entry(fromModel bool) Entry {
	switch {
	case b.Type == "text" && fromModel:
		return Entry{Kind: EntrySaid, Text: b.Text}
	case b.Type == "thinking", b.Type == "redacted_thinking":
		return Entry{Kind: EntryThought, Text: b.Thinking}
	case b.Type == "tool_use":
		return claudeCall(b.Name, b.Input)
	case b.Type == "tool_result":
		return resultEntry(string(b.Content), b.IsError)
	}
	return resultEntry(cmp.Or(b.Text, "["+b.Type+"]"), false)
}

func claudeCall(tool string, input json.RawMessage) Entry {
	if server, name, ok := strings.Cut(strings.TrimPrefix(tool, "mcp__"), "__"); ok {
		return Entry{Kind: EntryCall, Tool: server, Subject: name, Text: indented(input)}
	}
	var in struct {
		Command, Content, Pattern, URL, Query, Description string

		File  string `json:"file_path"`
		Old   string `json:"old_string"`
		New   string `json:"new_string"`
		Todos []struct{ Content, Status string }
	}
	entry := Entry{Kind: EntryCall, Tool: tool, Text: indented(input)}
	if json.Unmarshal(input, &in) != nil {
		return entry
	}
	entry.Subject = cmp.Or(in.File, in.Pattern, in.URL, in.Query, in.Description)
	switch tool {
	case "Bash":
		return commandEntry(tool, in.Command)
	case "Read":
		entry.Text = ""
	case "Write":
		entry.Text, entry.Diff = prefixed("+", in.Content), true
	case "Edit":
		entry.Text, entry.Diff = prefixed("-", in.Old)+prefixed("+", in.New), true
	case "TodoWrite":
		var list strings.Builder
		for _, todo := range in.Todos {
			list.WriteString(checklistItem(todo.Status == "completed", todo.Content))
		}
		entry.Tool, entry.Text = "Plan", list.String()
	}
	return entry
}

func prefixed(mark, text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(mark + strings.TrimSuffix(line, "\n") + "\n")
	}
	return out.String()
}
