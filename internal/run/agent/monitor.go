package agent

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// checkInterval is how often an agent that prints nothing is checked.
	checkInterval = time.Second
	// exitGrace is how long an agent that has finished may take to exit.
	exitGrace = 10 * time.Second
)

// Monitor reads a running agent's standard output. It stops an agent that has used its budget's
// tokens, that has failed, or that has finished and stays alive for the sake of a background command.
type Monitor struct {
	tokens   int64
	run      context.Context
	stop     context.CancelFunc
	checking sync.WaitGroup
	// working ends with run, or when the agent first finishes.
	working context.Context
	finish  context.CancelFunc

	mu    sync.Mutex
	agent Agent
	// progress last changed at since. It is not updated once the run has been stopped: on its way
	// out Claude Code reports a success for a turn whose subagents it has just killed.
	progress   Progress
	since      time.Time
	overBudget bool
}

// Watch returns the context to run agent in, and a monitor for its output. The caller must end the
// monitor with [Monitor.Exited] or [Monitor.Stopped].
func Watch(ctx context.Context, agent Agent, budget Budget) (context.Context, *Monitor) {
	m := &Monitor{agent: agent, tokens: budget.Tokens}
	m.run, m.stop = context.WithCancel(ctx)
	m.working, m.finish = context.WithCancel(m.run)
	m.checking.Go(func() {
		for ticks := time.Tick(checkInterval); ; m.check() {
			select {
			case <-m.run.Done():
				return
			case <-ticks:
			}
		}
	})
	return m.run, m
}

// Working returns a context that ends once the agent has given a result, or has ended.
func (m *Monitor) Working() context.Context { return m.working }

func (m *Monitor) Write(p []byte) (int, error) {
	defer m.check()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run.Err() != nil && m.progress == Finished {
		return len(p), nil // The end of a background command would wake the agent for another turn.
	}
	return m.agent.Write(p)
}

func (m *Monitor) check() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.run.Err() != nil {
		return
	}
	if now := m.agent.Progress(); now != m.progress {
		m.progress, m.since = now, time.Now()
	}
	if m.progress == Finished {
		m.finish()
	}
	if m.tokens > 0 {
		used := m.agent.Usage()
		m.overBudget = used != nil && used.Tokens() >= m.tokens
	}
	if m.overBudget || m.progress == Failed || m.progress == Finished && time.Since(m.since) >= exitGrace {
		m.stop()
	}
}

// Exited returns the result of an agent that ended by itself.
func (m *Monitor) Exited(exitCode int) Result {
	m.stop()
	m.checking.Wait()
	return m.agent.Result(exitCode)
}

// Stopped returns the result of an agent that was ended from outside, and whether it had finished
// its work by then. If it had not, the result is a failure whose cost is unknown.
func (m *Monitor) Stopped() (result Result, finished bool) {
	result = m.Exited(0) // The real exit code reflects the stop, not the agent's work.
	// The answer that passes the budget can be the last, with the result just behind it.
	if m.progress == Finished || m.progress == Failed || m.overBudget && m.progress == Working && result.Failure == "" {
		return result, true
	}
	result.Failure, result.OverBudget = "the agent was stopped before it had finished", m.overBudget
	if m.overBudget {
		result.Failure = fmt.Sprintf("the agent was stopped at its budget of %d tokens", m.tokens)
	}
	if result.Usage != nil {
		result.Usage.CostUSD, result.Usage.CostUnknown = 0, true
	}
	return result, false
}
