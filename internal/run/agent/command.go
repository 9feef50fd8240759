package agent

import (
	"github.com/paddock-app/paddock/internal/tail"
)

// Command is any program as an agent: exit 0 is success, and the end of its output is the summary.
const Command Kind = "command"

func describeCommand() Descriptor { return Descriptor{Kind: Command, New: newCommand} }

func newCommand(options Options) Agent {
	return &command{Buffer: tail.Buffer{Limit: MaxSummary}, args: options.Command}
}

type command struct {
	tail.Buffer
	args []string
}

func (c *command) Input(prompt string) string { return prompt }

func (c *command) Args() []string { return c.args }

func (c *command) Env() []string { return nil }

func (c *command) Usage() *Usage { return nil }

func (c *command) Progress() Progress { return Working }

func (c *command) Result(exitCode int) Result {
	return Result{Summary: c.String(), Failure: exitFailure(exitCode)}
}
