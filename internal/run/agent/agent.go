// Package agent holds one [Descriptor] for each kind of coding agent: how to start it, how to read
// what it prints, and which keys, variables and paths are its own.
//
// It runs nothing itself and imports none of Paddock's layers, so each of them may import it.
// Every agent takes its prompt on standard input.
package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/tail"
)

// MaxSummary bounds, in bytes, what is kept of an agent's final message.
const MaxSummary = 32 << 10

// mcpCallTimeout is in effect none. Paddock's MCP broker holds calls to the role's timeout, with a better error.
const mcpCallTimeout = 24 * time.Hour

// Agent is one run of an agent. Write its standard output to it, then ask for the result.
// It holds a bounded amount of that output, however much there is. It is not safe for concurrent use.
type Agent interface {
	io.Writer
	// Input returns the standard input for a prompt. The command line may depend on it, so call it before the last call of Args.
	Input(prompt string) string
	// Args is the command line.
	Args() []string
	// Env holds the variables, as NAME=value, that the agent should have unless its role says otherwise.
	Env() []string
	// Usage is what the run has consumed so far, or nil if the agent has reported nothing.
	Usage() *Usage
	// Progress is how far the run has come.
	Progress() Progress
	// Result judges the run, given the exit code.
	Result(exitCode int) Result
}

// Peer is an [Agent] whose standard input depends on what it prints. It is safe for concurrent use once it is open.
type Peer interface {
	Agent
	// Open follows Input, and returns the standard input. That ends when the agent has finished or failed, and at the
	// latest with Result. The steps that the agent takes are written to transcript, in place of its output.
	Open(transcript io.Writer) io.Reader
	// Tell passes a message to the model as soon as that can be done.
	Tell(text string)
	// Cancel asks the agent to stop. The channel is closed once it has.
	Cancel() <-chan struct{}
}

// Options says how to start an agent, which ignores those that it has no use for.
type Options struct {
	// Command is the command line of an agent that has no program of its own.
	Command []string
	// Model, MaxTurns, MaxCostUSD and BaseURL keep the agent's defaults when they are zero.
	Model      string
	MaxTurns   int
	MaxCostUSD float64
	BaseURL    string
	// Gateway says that one guards the model's host. WebSearch says that the provider may search the web for the agent.
	Gateway, WebSearch bool
	// Credentials are the variables that hold the run's secrets.
	Credentials []string
	MCP         []MCPServer
	// MCPStartTimeout is how long to wait for a server to start, and MCPResultBytes the length up to which a
	// tool's result must reach the model whole.
	MCPStartTimeout time.Duration
	MCPResultBytes  int
	// Shell, if set, is the role's.
	Shell       string
	Permissions Permissions
	// Plugin, if set, is the directory of a plugin that holds the role's skills.
	Plugin string
	// Images are the paths of those that go to the model with the prompt.
	Images []string
	// Dir is where the agent sees its workspace.
	Dir string
	// Home is where the host sees the agent's home directory.
	Home string
	// TempAroundHome is the agent's private TMPDIR, if it sees its home directory below that.
	TempAroundHome string
	// Resume, if set, is the id of the conversation to go on with, which has been restored in Home.
	Resume string
	// Heard, if set, is called each time that the model is given a text of [Descriptor.Message]. [Peer.Tell] needs it.
	Heard func()
}

// Permissions says what becomes of an agent's own permission prompts, which nobody is there to answer.
type Permissions int

const (
	// SkipChecks suits a sandbox that holds the whole agent. Claude Code refuses it to root.
	SkipChecks Permissions = iota
	// AllowTools approves the ordinary tools by name, which comes closest for root.
	AllowTools
	// SetBySandbox passes no flag, for a sandbox that adds its own.
	SetBySandbox
)

// Progress is how far a run has come, by the agent's own output.
type Progress int

const (
	// Working is the initial state. An agent that prints no events never leaves it.
	Working Progress = iota
	// Delegating says that subagents are at work.
	Delegating
	// Finished says that the agent has given its result and waits for no subagent. It may not have exited.
	Finished
	// Failed says that nothing more can come of the run, so the agent need not be waited for.
	Failed
)

// Result is what an agent said about its own run.
type Result struct {
	// Summary is the agent's final message: valid UTF-8, and untrusted.
	Summary string `json:"summary,omitempty"`
	// Failure says why the run failed, and may quote the agent. It is empty after a success.
	Failure string `json:"failure,omitempty"`
	// OverBudget says that the run was stopped at a budget.
	OverBudget bool `json:"over_budget,omitempty"`
	// Usage is nil when the agent reported none.
	Usage *Usage `json:"usage,omitempty"`
}

// MCPServer is a server that an agent reaches over streamable HTTP.
type MCPServer struct {
	// Name has letters, digits, hyphens and underscores only.
	Name string
	URL  string
	// TokenVariable, if set, names the variable that holds Token, a bearer token that must stay off
	// the command line.
	TokenVariable, Token string
	// Shim is the command line of a program that serves it on standard streams, given that variable.
	Shim []string
}

// exitFailure is the Failure that an exit code alone implies.
func exitFailure(code int) string {
	if code == 0 {
		return ""
	}
	return fmt.Sprintf("the agent exited with status %d", code)
}

// reportedFailure is the Failure of an agent that reported an error, short enough for one line of a report.
func reportedFailure(cause string) string {
	return "the agent reported an error: " + shorten(tail.PlainText(cause), 1000)
}

// shorten keeps the first limit bytes of text, and marks the cut.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + ellipsis
}

// unreported is the Failure of an agent that ended without its last event.
func unreported(exitCode int) string {
	return cmp.Or(exitFailure(exitCode), "the agent ended") + " before it reported a result"
}

// quote returns s as a string of JSON, which TOML reads alike.
func quote(s string) string {
	quoted, _ := json.Marshal(s) // Encoding a string cannot fail.
	return string(quoted)
}
