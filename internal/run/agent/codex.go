package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/tail"
)

// Codex is OpenAI's CLI, run headless with its own sandbox off. It loads no settings, hooks or MCP
// servers from the repository or from a home directory.
const Codex Kind = "codex"

// codexDir holds Codex's configuration in a project, and all of its files in a home directory.
const codexDir = ".codex"

func describeCodex() Descriptor {
	return Descriptor{
		Kind: Codex, Program: "codex", NPMPackage: "@openai/codex",
		Provider: Provider{
			BaseURL: "https://api.openai.com/v1", BaseURLVariable: "OPENAI_BASE_URL", ModelsPath: "models",
			Keys: []Key{
				{Variable: "OPENAI_API_KEY", Header: "Authorization", Scheme: "Bearer "},
				{Variable: "CODEX_API_KEY", Header: "Authorization", Scheme: "Bearer "},
			},
		},
		VariablePrefixes: []string{"OPENAI_", "CODEX_"},
		Paths: Paths{
			Project: []ProjectPath{{Name: codexDir}},
			Home:    []string{codexDir}, HomeVariable: "CODEX_HOME",
			Installed: []string{codexDir + "/packages"},
			Usage:     codexDir,
		},
		Guidance: Guidance{Files: []string{"AGENTS.md", "AGENTS.override.md"}, Skills: []string{".agents/skills", codexDir + "/skills"}},
		Conversations: Conversations{
			Pattern: codexDir + "/sessions/*/*/*/*.jsonl", Restored: codexDir + "/sessions/2000/01/01/rollout-2000-01-01T00-00-00-%s.jsonl",
			Totals: `"type":"token_count"`,
		},
		SkillsInPrompt: true,
		New:            newCodex,
		entries:        codexEntries,
	}
}

func newCodex(options Options) Agent {
	c := &codex{options: options, journal: codexJournal{home: options.Home, threads: map[string]*codexThread{}}}
	c.emit = c.readEvent
	return c
}

type codex struct {
	jsonLines
	options Options
	journal codexJournal
	// mentioned has the names that the prompt could mean as skills.
	mentioned map[string]bool

	summary   string
	lastError string // the latest error, which a retry may yet overcome
	completed bool
	total     codexTokens
}

func (c *codex) Args() []string {
	provider := describeCodex().Provider
	key := provider.Keys[0].Variable
	for _, k := range provider.Keys { // Of several that the role holds, the last is the most specific.
		if slices.Contains(c.options.Credentials, k.Variable) {
			key = k.Variable
		}
	}
	search := "disabled"
	if c.options.WebSearch {
		search = "live"
	}
	args := []string{
		"codex", "exec", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules",
		"--dangerously-bypass-approvals-and-sandbox",
		"--config=features.plugins=false", "--config=features.hooks=false",
		// The workspace's guidance may be a pull request's. The prompt has the default branch's.
		"--config=project_doc_max_bytes=0", "--config=skills.include_instructions=false", "--config=skills.config=" + c.skillsOff(),
		// A provider that cannot be reached should fail the run, and not use up its time.
		"--config=features.unbounded_connection_retries=false",
		"--config=check_for_update_on_startup=false", "--config=analytics.enabled=false",
		"--config=web_search=" + quote(search),
		// A login shell's profile would reset PATH.
		"--config=allow_login_shell=false",
		`--config=model_provider="paddock"`,
		fmt.Sprintf(`--config=model_providers.paddock={name="paddock",wire_api="responses",base_url=%s,env_key=%s}`,
			quote(cmp.Or(c.options.BaseURL, provider.BaseURL)), quote(key)),
	}
	for _, image := range c.options.Images {
		args = append(args, "--image="+image)
	}
	if c.options.Model != "" {
		args = append(args, "--model="+c.options.Model)
	}
	if c.options.Shell != "" {
		// Codex takes its shell from /etc/passwd, which is the host's in some sandboxes.
		args = append(args, "--config=developer_instructions="+quote("Run commands with the shell "+c.options.Shell+"."))
	}
	if temp := c.options.TempAroundHome; temp != "" {
		args = append(args, "--config=shell_environment_policy.set.TMPDIR="+quote(temp))
	}
	if args = append(args, c.mcpArgs()...); c.options.Resume != "" {
		args = append(args, "resume", c.options.Resume)
	}
	return append(args, "-")
}

func (c *codex) mcpArgs() (args []string) {
	if len(c.options.MCP) == 0 {
		return nil
	}
	start := c.options.MCPStartTimeout
	var namespaces []string
	for _, server := range c.options.MCP {
		token := ""
		if server.TokenVariable != "" {
			token = ",bearer_token_env_var=" + quote(server.TokenVariable)
		}
		args = append(args, fmt.Sprintf("--config=mcp_servers.%s={url=%s%s,startup_timeout_sec=%.0f,tool_timeout_sec=%.0f}",
			server.Name, quote(server.URL), token, start.Seconds(), mcpCallTimeout.Seconds()))
		namespaces = append(namespaces, quote("mcp__"+strings.ReplaceAll(server.Name, "-", "_")))
	}
	return append(args,
		// Without this a server that is slow to start is left out of the only turn.
		fmt.Sprintf("--config=mcp_optional_startup_grace_ms=%d", start.Milliseconds()),
		// Codex counts four bytes as a token, and adds a heading of its own.
		fmt.Sprintf("--config=tool_output_token_limit=%d", c.options.MCPResultBytes/3),
		// Some models would call the tools from a script, whose output is cut whatever that limit says.
		"--config=features.code_mode={direct_only_tool_namespaces=["+strings.Join(namespaces, ",")+"]}")
}

// Env spells TMPDIR so that the home does not begin with it, or Codex would take the home for a shared directory
// and leave apply_patch off its commands' PATH. The commands get the plain spelling.
func (c *codex) Env() []string {
	if temp := c.options.TempAroundHome; temp != "" {
		return []string{"TMPDIR=/.." + temp}
	}
	return nil
}

// codexTokens counts cached input within Input, and reasoning within Output.
type codexTokens struct {
	Input  tokenCount `json:"input_tokens"`
	Output tokenCount `json:"output_tokens"`
}

// codexEvent is a line of `codex exec --json`.
type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          codexItem
	Usage         codexTokens
}

type codexItem struct {
	ID, Type, Text, Message, Status string

	Query, Prompt string

	Command  string
	Output   string `json:"aggregated_output"`
	ExitCode int    `json:"exit_code"`

	Server, Tool string
	Arguments    json.RawMessage
	Result       struct{ Content content }
	Error        struct{ Message string }

	Changes []struct{ Kind, Path string }
	Items   []struct {
		Text      string
		Completed bool
	}
}

func (c *codex) readEvent(line []byte) {
	var event codexEvent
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
	result := Result{Summary: tail.PlainText(c.summary), Usage: c.Usage()}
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

// codexEntries turns an event into transcript entries.
func codexEntries(line []byte) (entries []Entry, known bool) {
	var event codexEvent
	if json.Unmarshal(line, &event) != nil {
		return nil, false
	}
	switch event.Type {
	case "thread.started":
		return []Entry{{Kind: EntryNote, Subject: "Codex started"}}, true
	case "turn.started":
		return nil, true
	case "turn.completed":
		return []Entry{{Kind: EntryNote, Subject: "Codex finished"}}, true
	case "error", "turn.failed":
		return []Entry{codexError(cmp.Or(event.Error.Message, event.Message))}, true
	case "item.started", "item.updated":
		return event.Item.mark(event.Item.started()), true
	case "item.completed":
		entries, known = event.Item.completed()
		return event.Item.mark(entries), known
	}
	return nil, false
}

func codexError(message string) Entry {
	return Entry{Kind: EntryNote, Subject: "Codex reported an error", Text: message, Failed: true}
}

// mark ties the item's entries together.
func (item codexItem) mark(entries []Entry) []Entry {
	for i := range entries {
		entries[i].Call = item.ID
	}
	return entries
}

func (item codexItem) started() []Entry {
	switch item.Type {
	case "command_execution":
		return []Entry{commandEntry("Shell", item.Command)}
	case "mcp_tool_call":
		return []Entry{{Kind: EntryCall, Tool: item.Server, Subject: item.Tool, Text: indented(item.Arguments)}}
	case "todo_list":
		var list strings.Builder
		for _, todo := range item.Items {
			list.WriteString(checklistItem(todo.Completed, todo.Text))
		}
		return []Entry{{Kind: EntryCall, Tool: "Plan", Text: list.String()}}
	}
	return nil
}

func (item codexItem) completed() (entries []Entry, known bool) {
	failed := item.Status == "failed"
	switch item.Type {
	case "agent_message":
		return []Entry{{Kind: EntrySaid, Text: item.Text}}, true
	case "reasoning":
		return []Entry{{Kind: EntryThought, Text: item.Text}}, true
	case "command_execution":
		if item.ExitCode != 0 {
			return []Entry{resultEntry(fmt.Sprintf("Exit code %d\n%s", item.ExitCode, item.Output), true)}, true
		}
		return []Entry{resultEntry(item.Output, failed)}, true
	case "mcp_tool_call":
		return []Entry{resultEntry(cmp.Or(item.Error.Message, string(item.Result.Content)), failed)}, true
	case "web_search": // Its query is not known when it starts.
		return []Entry{{Kind: EntryCall, Tool: "Search", Subject: item.Query}}, true
	case "collab_tool_call":
		return []Entry{{Kind: EntryCall, Tool: "Agent", Subject: item.Tool, Text: item.Prompt, Failed: failed}}, true
	case "file_change":
		for _, change := range item.Changes {
			entries = append(entries, Entry{Kind: EntryCall, Tool: "Patch", Subject: change.Kind + " " + change.Path, Failed: failed})
		}
		return entries, true
	case "error":
		return []Entry{codexError(item.Message)}, true
	case "todo_list":
		return nil, true
	}
	return nil, false
}
