package agent

// Command is any program as an agent: exit 0 is success, and the end of its output is the summary.
func Command(args []string) Agent {
	return &command{args: args}
}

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
