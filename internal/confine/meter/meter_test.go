package meter

import (
	"context"
	"errors"
	"math"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestPrices(t *testing.T) {
	t.Parallel()
	own := Prices{"alias": NewPrice(1, 2, 1), "gpt-5": NewPrice(7, 7, 7), "local": {}}
	const thousand = 1000
	for _, c := range []struct {
		count            Count
		requested, model string
		usd              float64
		unknown          bool
	}{
		{Count{Input: thousand, Output: 50}, "claude-sonnet-4-5", "claude-sonnet-4-5", 0.00375, false},
		{Count{Model: "claude-sonnet-4-5-20250929", CacheRead: thousand, CacheWrite: thousand, CacheWrite1h: thousand}, "x", "claude-sonnet-4-5-20250929", 0.01005, false},
		{Count{Input: 300 * thousand, Output: thousand}, "claude-sonnet-4-5", "claude-sonnet-4-5", 1.8225, false},
		{Count{Output: thousand, Surcharge: 2, Searches: 3}, "Anthropic/claude-opus-5", "Anthropic/claude-opus-5", 0.08, false},
		{Count{Model: "claude-opus-5", Input: thousand}, "claude-haiku-4-5", "claude-opus-5", 0.005, false},
		{Count{Model: "claude-opus-5", Input: thousand}, "alias", "alias", 0.001, false},
		{Count{Input: thousand}, "gpt-5-2025-08-07", "gpt-5-2025-08-07", 0.007, false},
		{Count{Input: thousand}, "local", "local", 0, false},
		{Count{Input: thousand}, "gpt-5-ultra", "gpt-5-ultra", 0.015, true},
	} {
		if got := own.price(c.count, c.requested); got.Model != c.model || math.Abs(got.CostUSD-c.usd) > 1e-9 || got.CostUnknown != c.unknown {
			t.Errorf("%+v for %s: got %+v, want $%v", c.count, c.requested, got, c.usd)
		}
	}
}

func TestUsageKeepsItsTotalPastItsBound(t *testing.T) {
	t.Parallel()
	var sum Usage
	for i := range 100 {
		sum = sum.Plus(Usage{{Model: strconv.Itoa(i % 50), OutputTokens: 1, Estimated: i == 70}})
	}
	if total := sum.Total(); len(sum) != maxModels+1 || total.OutputTokens != 100 || !total.Estimated || sum[0].OutputTokens != 2 {
		t.Errorf("got %+v", sum)
	}
}

func TestRequestsSideBySideWaitForRoom(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var m *Meter
		m = New(nil, func(_ context.Context, next Amount) (bool, error) {
			reading := m.Read()
			used := reading.Used.Total().Amount()
			if used.Tokens >= 250 {
				return false, SpentError{"spent"}
			}
			return used.Plus(reading.Pending.Less(next)).Tokens < 250, nil
		})
		var requests sync.WaitGroup
		for range 20 {
			requests.Go(func() {
				charge, err := m.Begin(t.Context(), Count{Output: 200})
				if err == nil {
					time.Sleep(time.Second)
					charge.End([]Count{{Output: 100}})
					charge.End([]Count{{Output: 100}})
				} else if !errors.Is(err, SpentError{"spent"}) {
					t.Error(err)
				}
			})
		}
		requests.Wait()
		if got := m.Read(); got.Used.Total().Requests != 3 || got.Used.Total().OutputTokens != 300 || got.Pending != (Amount{}) || m.Spent().Err() == nil {
			t.Errorf("got %+v", got)
		}
	})
}
