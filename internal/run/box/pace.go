package box

import (
	"cmp"
	"time"

	"golang.org/x/time/rate"

	"github.com/paddock-app/paddock/sandbox"
)

const (
	// jailCost is about the processor time that the service spends on planning and starting a sandbox.
	jailCost = 5 * time.Millisecond
	// burst is the work that is done without waiting.
	burst = 100 * time.Millisecond
)

// newBudget counts microseconds of the broker's processor time, at the rate that limits give the session.
// A control group cannot hold this work: a thread that the kernel had paused would keep the whole service waiting.
func newBudget(limits sandbox.Limits) *rate.Limiter {
	cpus := cmp.Or(limits.CPUs, sandbox.DefaultLimits().CPUs)
	return rate.NewLimiter(rate.Limit(cpus*float64(time.Second.Microseconds())), int(burst.Microseconds()))
}

// pace waits until the session can afford the work.
func (b *Broker) pace(work time.Duration) {
	for ; work > 0; work -= burst {
		_ = b.budget.WaitN(b.ctx, int(min(work, burst).Microseconds())) // fails only once the broker is closing
	}
}
