// Package agent knows how to start each kind of coding agent and how to read what it says.
// It runs nothing itself. Every agent takes its prompt on standard input.
package agent

import (
	"fmt"
	"io"
)

// maxSummary bounds, in bytes, what is kept of an agent's last words.
const maxSummary = 32 << 10

// Agent is one run of an agent. Write its standard output to it, then ask for the result.
// It holds a bounded amount of that output, however much there is.
type Agent interface {
	io.Writer
	// Args is the command line.
	Args() []string
	// Env holds the variables, as NAME=value, that the agent should have unless its role says otherwise.
	Env() []string
	// Result judges the run, given the exit code.
	Result(exitCode int) Result
}

// Result is what an agent said about its own run.
type Result struct {
	// Summary is the agent's last words: valid UTF-8, and untrusted.
	Summary string `json:"summary,omitempty"`
	// Failure says why the run failed, and may quote the agent. It is empty after a success.
	Failure string `json:"failure,omitempty"`
	// Usage is nil when the agent reported none.
	Usage *Usage `json:"usage,omitempty"`
}

// Usage is what a run consumed, as the agent counts it.
type Usage struct {
	CostUSD float64 `json:"cost_usd"`
	Turns   int     `json:"turns"`
	// InputTokens includes the tokens that were read from a cache or written to one.
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
}

// exitFailure is the Failure that an exit code alone implies.
func exitFailure(code int) string {
	if code == 0 {
		return ""
	}
	return fmt.Sprintf("the agent exited with status %d", code)
}
