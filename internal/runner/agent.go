package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// RunAgent is [Runner.Run] for the role's agent. Both of its output streams go to transcript, and
// neither that nor the result holds a real secret. A failure to write there does not stop the agent.
func (r *Runner) RunAgent(ctx context.Context, job Job, prompt string, transcript io.Writer) (Result, error) {
	e, err := r.newEnclosure(job, r.spec(job))
	if err != nil {
		return Result{}, err
	}
	worker := newAgent(job.Role, e.layout)

	// Each stream is redacted on its own, or the other could land in the middle of a secret.
	var complaints agent.Tail
	shared := &lenientWriter{w: transcript}
	stdout := e.secrets.Writer(io.MultiWriter(worker, shared))
	stderr := e.secrets.Writer(io.MultiWriter(&complaints, shared))
	cmd := sandbox.Cmd{Args: worker.Args(), Stdin: strings.NewReader(prompt), Stdout: stdout, Stderr: stderr}
	result, err := e.run(ctx, cmd, worker.Env())
	stdout.Close()
	stderr.Close()

	said := worker.Result(result.Exit.Code)
	switch {
	case err != nil:
		said.Failure = err.Error()
	case result.TimedOut:
		said.Failure = fmt.Sprintf("the agent was stopped after %s; raise the role's timeout if it needs longer", job.Role.Timeout)
	case said.Failure != "" && result.Exit.OutOfMemory:
		said.Failure = "the sandbox ran out of memory; raise the role's sandbox.limits.memory"
	case said.Failure != "" && said.Summary == "":
		said.Summary = complaints.String()
	}
	// Decoding the agent's output can bring back a secret that its encoding hid.
	said.Summary, said.Failure = e.secrets.Redact(said.Summary), e.secrets.Redact(said.Failure)
	result.Agent = said
	return result, err
}

func newAgent(role roles.Role, layout sandbox.Layout) agent.Agent {
	if role.Agent.Kind == roles.AgentCommand {
		return agent.Command(role.Agent.Command)
	}
	options := agent.ClaudeCodeOptions{Model: role.Agent.Model, MaxTurns: role.Agent.MaxTurns}
	switch {
	case role.Sandbox.Enforcer == sandbox.ClaudeCode:
		options.Permissions = agent.SetBySandbox
	case !layout.Confined && os.Geteuid() == 0:
		options.Permissions = agent.AllowTools
	}
	return agent.ClaudeCode(options)
}

// lenientWriter lets several goroutines share w, and hides its errors from them.
type lenientWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lenientWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.w.Write(p)
	return len(p), nil
}
