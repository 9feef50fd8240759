package agent

// Command is any program as an agent: exit 0 is success, and the end of its output is the summary.
const Command Kind = "command"

func describeCommand() Descriptor { return Descriptor{Kind: Command, New: newCommand} }

func newCommand(options Options) Agent { return &command{args: options.Command} }

type command struct {
	Tail
	args []string
}

func (c *command) Args() []string { return c.args }

func (c *command) Env() []string { return nil }

func (c *command) Usage() *Usage { return nil }

func (c *command) Progress() Progress { return Working }

func (c *command) Result(exitCode int) Result {
	return Result{Summary: c.String(), Failure: exitFailure(exitCode)}
}
