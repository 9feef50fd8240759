package guard

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

const (
	// maxWrites and maxPushes are for a whole session. An installation has 500 writes an hour.
	maxWrites = 30
	maxPushes = 30
	// maxPause is how long a request is held back for the installation's sake before it is turned away.
	maxPause = 5 * time.Second
)

// Pacer keeps a session's API requests within the limits that its whole installation shares.
type Pacer interface {
	// Reserve returns how long it is until a request may be sent. If that is zero, a write has been counted.
	Reserve(ctx context.Context, write bool) (wait time.Duration, err error)
	// ObserveResponse records an answer that asks the installation to wait, and returns for how long.
	// The answer can still be read whole.
	ObserveResponse(ctx context.Context, answer *http.Response) (wait time.Duration)
}

// unpaced is the Pacer of a session that has none.
type unpaced struct{}

func (unpaced) Reserve(context.Context, bool) (time.Duration, error)          { return 0, nil }
func (unpaced) ObserveResponse(context.Context, *http.Response) time.Duration { return 0 }

// pace returns once the installation may send a request, or with a denial if that is not soon.
func (g *Guard) pace(ctx context.Context, write bool) error {
	for remaining := maxPause; ; {
		wait, err := g.cfg.Pacer.Reserve(ctx, write)
		switch {
		case err != nil: // whose text could tell the sandbox where the service keeps its records
			return errors.New("the installation's rate limits cannot be looked up just now; try again")
		case wait <= 0:
			return nil
		case wait > remaining:
			return postpone(wait)
		}
		select {
		case <-time.After(wait):
			remaining -= wait
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func postpone(wait time.Duration) error {
	wait = (wait + time.Second - 1).Truncate(time.Second)
	return denial{Rule: ruleRateLimit, RetryAfter: wait, Reason: fmt.Sprintf(
		"the App has reached a rate limit that all sessions of this account share; try again in %s, or put what you have to say in your final summary", wait)}
}

// Writes is a session's allowance of writes to GitHub's API, and of pushes.
type Writes struct{ api, pushes allowance }

// NewWrites returns an allowance of which so much is spent already.
func NewWrites(api, pushes int64) *Writes {
	w := &Writes{allowance{of: "API writes", limit: maxWrites}, allowance{of: "pushes", limit: maxPushes}}
	w.api.spent.Store(api)
	w.pushes.spent.Store(pushes)
	return w
}

// Spent returns how much of it has been taken.
func (w *Writes) Spent() (api, pushes int64) { return w.api.spent.Load(), w.pushes.spent.Load() }

// Spend takes one write to the API, or returns the denial to it.
func (w *Writes) Spend() *policy.Denial {
	if spent, ok := errors.AsType[denial](w.api.spend()); ok {
		return (*policy.Denial)(&spent)
	}
	return nil
}

// allowance is how often a session may do something.
type allowance struct {
	of    string
	limit int64
	spent atomic.Int64
}

func (a *allowance) spend() error {
	if a.spent.Add(1) > a.limit {
		a.refund()
		return deny(ruleCap, "a session makes at most %d %s; put the rest in your final summary", a.limit, a.of)
	}
	return nil
}

func (a *allowance) refund() { a.spent.Add(-1) }

// charge counts an API request against the limits of the session and of its installation.
func (g *Guard) charge(ctx context.Context, write bool) error {
	if !write {
		return g.pace(ctx, false)
	}
	if err := g.cfg.Writes.api.spend(); err != nil {
		return err
	}
	err := g.pace(ctx, true)
	if err != nil {
		g.cfg.Writes.api.refund()
	}
	return err
}
