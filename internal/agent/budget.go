package agent

import (
	"fmt"
	"math"
	"sync"
	"time"
)

// meterInterval paces the look at an agent that is silent while its subagents work.
const meterInterval = time.Second

// Budget caps one run. A zero field caps nothing. A cap acts between the model's answers, so a run
// can pass it by those that are under way.
type Budget struct {
	// CostUSD binds Claude Code only, which keeps it itself: see [ClaudeCodeOptions].
	CostUSD float64
	Tokens  int64
}

func costCapFailure(limit float64) string {
	return fmt.Sprintf("the agent was stopped at its budget of $%v", math.Round(limit*1e4)/1e4)
}

// Metered returns an agent that calls stop once it has used the budget's tokens, and then says so in
// its result. The caller must ask for that result, which ends the metering.
func Metered(agent Agent, budget Budget, stop func()) Agent {
	if budget.Tokens <= 0 {
		return agent
	}
	m := &meter{Agent: agent, limit: budget.Tokens, stop: stop, ended: make(chan struct{})}
	m.watching.Go(m.watch)
	return m
}

type meter struct {
	Agent
	limit    int64
	stop     func()
	ended    chan struct{}
	watching sync.WaitGroup

	mu      sync.Mutex
	stopped bool
}

func (m *meter) Write(p []byte) (int, error) {
	defer m.check()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Agent.Write(p)
}

func (m *meter) Usage() *Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Agent.Usage()
}

// Result lets a success stand: the answer that passed the cap was the last, and the work is whole.
func (m *meter) Result(exitCode int) Result {
	close(m.ended)
	m.watching.Wait()
	if !m.stopped {
		return m.Agent.Result(exitCode)
	}
	result := m.Agent.Result(0) // The exit code is the stop's doing.
	if result.Failure != "" {
		result.Failure, result.OverBudget = fmt.Sprintf("the agent was stopped at its budget of %d tokens", m.limit), true
	}
	return result
}

func (m *meter) watch() {
	for ticks := time.Tick(meterInterval); ; m.check() {
		select {
		case <-m.ended:
			return
		case <-ticks:
		}
	}
}

func (m *meter) check() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if used := m.Agent.Usage(); !m.stopped && used != nil && used.Tokens() >= m.limit {
		m.stopped = true
		m.stop()
	}
}
