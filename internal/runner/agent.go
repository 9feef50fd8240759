package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/agent"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// RunAgent is [Runner.Run] for the role's agent. Both of its output streams go to transcript, and
// neither that nor the result holds a real secret. A failure to write there does not stop the agent.
func (r *Runner) RunAgent(ctx context.Context, job Job, prompt string, transcript io.Writer) (Result, error) {
	e, err := r.furnish(ctx, job)
	if err != nil {
		return Result{}, err
	}
	e.preparation = newPreparation(job)
	result, err := e.runAgent(ctx, prompt, &lenientWriter{w: transcript})
	return result, errors.Join(err, e.close())
}

func (e *enclosure) runAgent(ctx context.Context, prompt string, transcript io.Writer) (Result, error) {
	runCtx, stop := context.WithCancel(ctx)
	defer stop()
	worker := agent.Metered(e.newAgent(), e.job.Budget, stop)

	// Each stream is redacted on its own, or the other could land in the middle of a secret.
	var complaints agent.Tail
	stdout := e.secrets.Writer(io.MultiWriter(worker, transcript))
	stderr := e.secrets.Writer(io.MultiWriter(&complaints, transcript))
	cmd := sandbox.Cmd{Args: worker.Args(), Stdin: strings.NewReader(prompt + e.skillsPrompt()), Stdout: stdout, Stderr: stderr}
	result, err := e.run(runCtx, cmd, worker.Env())
	stdout.Close()
	stderr.Close()

	said := worker.Result(result.Exit.Code)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = nil // The budget stopped it, as the result says.
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("%w; install the agent on Paddock's PATH, or in the role's image", err)
		said.Failure = err.Error()
	case err != nil:
		said.Failure = err.Error()
	case said.OverBudget:
	case result.TimedOut && result.Setup.Unfinished:
		said.Failure = fmt.Sprintf("set-up was stopped after %s; raise the role's timeout if it needs longer", e.job.Role.Timeout)
	case result.TimedOut:
		said.Failure = fmt.Sprintf("the agent was stopped after %s; raise the role's timeout if it needs longer", e.job.Role.Timeout)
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

func (e *enclosure) newAgent() agent.Agent {
	role := e.job.Role
	switch role.Agent.Kind {
	case roles.AgentCommand:
		return agent.Command(role.Agent.Command)
	case roles.AgentCodex:
		e.spec.Watched = agent.CodexDir
		return agent.Codex(agent.CodexOptions{
			Model: role.Agent.Model, MCP: e.agentServers(), Home: e.layout.HostHome,
			BaseURL: role.Env["OPENAI_BASE_URL"], Credentials: role.Credentials,
		})
	default:
		return agent.ClaudeCode(agent.ClaudeCodeOptions{
			Model: role.Agent.Model, MaxTurns: role.Agent.MaxTurns, MaxCostUSD: e.job.Budget.CostUSD,
			MCP: e.agentServers(), Plugin: e.plugin(), Permissions: e.claudePermissions(),
		})
	}
}

func (e *enclosure) claudePermissions() agent.Permissions {
	switch {
	case e.spec.Enforcer == sandbox.ClaudeCode:
		return agent.SetBySandbox
	case !e.layout.Confined && os.Geteuid() == 0:
		return agent.AllowTools
	default:
		return agent.SkipChecks
	}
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
