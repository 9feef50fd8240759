// Package meter prices what a job asks of models, and holds each request to the job's budgets. It does no I/O.
package meter

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// retryPause is how often a request that waits for room in a budget asks again.
const retryPause = 250 * time.Millisecond

// Admit says whether the budgets have room for a request that is expected to use next, which the
// meter's [Reading] already has as pending. False means not yet. An error refuses the request, and a
// [SpentError] every later one too. A meter makes one call at a time.
type Admit func(ctx context.Context, next Amount) (bool, error)

// SpentError names a budget of which nothing is left.
type SpentError struct{ Reason string }

func (e SpentError) Error() string { return e.Reason }

// Meter counts for all the sandboxes of one job. It is safe for concurrent use.
type Meter struct {
	prices Prices
	admit  Admit
	// admitting is held by the request whose turn it is.
	admitting chan struct{}
	changed   chan struct{}
	spent     context.Context
	refuse    context.CancelCauseFunc

	mu   sync.Mutex
	used Usage
	open []*Charge
	// latest is what the last request used. A request that builds on stored ones says little by its size.
	latest Amount
}

// New returns a meter at zero. With a nil admit it refuses nothing.
func New(prices Prices, admit Admit) *Meter {
	if admit == nil {
		admit = func(context.Context, Amount) (bool, error) { return true, nil }
	}
	m := &Meter{prices: prices, admit: admit, admitting: make(chan struct{}, 1), changed: make(chan struct{}, 1)}
	m.spent, m.refuse = context.WithCancelCause(context.Background())
	return m
}

// Reading is a meter's state.
type Reading struct {
	Used Usage
	// Pending is what the requests that are under way are expected to use.
	Pending Amount
}

// Read returns the meter's state.
func (m *Meter) Read() Reading {
	m.mu.Lock()
	defer m.mu.Unlock()
	reading := Reading{Used: m.used}
	for _, c := range m.open {
		reading.Pending = reading.Pending.Plus(c.expected)
	}
	return reading
}

// Changed has a value when the reading may be new, for one receiver.
func (m *Meter) Changed() <-chan struct{} { return m.changed }

// Spent returns a context that ends when a request is refused for a spent budget. Its cause is that [SpentError].
func (m *Meter) Spent() context.Context { return m.spent }

// Charge is a request that is under way.
type Charge struct {
	meter    *Meter
	model    string
	expected Amount
}

// Begin waits until the budgets have room for a request. The caller must end the charge.
func (m *Meter) Begin(ctx context.Context, expected Count) (*Charge, error) {
	select {
	case m.admitting <- struct{}{}:
		defer func() { <-m.admitting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for m.spent.Err() == nil {
		c := m.add(expected)
		admitted, err := m.admit(ctx, c.expected)
		if admitted && err == nil {
			m.notify()
			return c, nil
		}
		c.End(nil)
		if spent, ok := errors.AsType[SpentError](err); ok {
			m.refuse(spent)
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, context.Cause(m.spent)
}

func (m *Meter) add(expected Count) *Charge {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := &Charge{meter: m, model: expected.Model, expected: m.prices.price(expected, "").Amount().Max(m.latest)}
	m.open = append(m.open, c)
	return c
}

func (m *Meter) notify() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// End charges for what the request used, which is nothing if no model worked on it. Only the first call counts.
func (c *Charge) End(counts []Count) {
	m := c.meter
	var used Usage
	for _, count := range counts {
		used = append(used, m.prices.price(count, c.model))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.Index(m.open, c)
	if i < 0 {
		return
	}
	m.open = slices.Delete(m.open, i, i+1)
	if len(used) > 0 {
		used[len(used)-1].Requests = 1
		m.used, m.latest = m.used.Plus(used), used.Total().Amount()
	}
	m.notify()
}
