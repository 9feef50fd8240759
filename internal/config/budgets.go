package config

import (
	"cmp"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/yamldoc"
)

// Budgets cap what agents may use.
type Budgets struct {
	Session Budget
	// Issue covers an issue together with the pull requests that were opened for it.
	Issue Budget
	// Day covers every session that starts between two midnights, and Month in one calendar month, UTC.
	Day, Month Budget
}

// Budget is one cap. A zero field caps nothing.
type Budget struct {
	CostUSD float64
	Tokens  int64
}

func (b *Budgets) read(v yamldoc.Value) {
	v.Read(yamldoc.Readers{"session": b.Session.read, "issue": b.Issue.read, "day": b.Day.read, "month": b.Month.read})
}

func (b *Budget) read(v yamldoc.Value) {
	v.Read(yamldoc.Readers{
		"cost_usd": func(v yamldoc.Value) { b.CostUSD, _ = v.Number() },
		"tokens":   func(v yamldoc.Value) { b.Tokens, _ = v.Count() },
	})
}

func (b Budget) over(earlier Budget) Budget {
	return Budget{CostUSD: cmp.Or(b.CostUSD, earlier.CostUSD), Tokens: cmp.Or(b.Tokens, earlier.Tokens)}
}

func (r *reader) readPrices(v yamldoc.Value) {
	r.config.Prices = meter.Prices{}
	for _, model := range v.Fields() {
		name := strings.ToLower(strings.TrimSpace(model.Key))
		if _, twice := r.config.Prices[name]; twice {
			model.Fail("is given twice, since case does not matter", "keep one")
		}
		r.config.Prices[name] = readPrice(model)
	}
}

func readPrice(v yamldoc.Value) meter.Price {
	var input, output, cacheRead, cacheWrite, cacheWrite1h *float64
	into := func(amount **float64) func(yamldoc.Value) {
		return func(v yamldoc.Value) {
			dollars, _ := v.Price()
			*amount = &dollars
		}
	}
	v.Read(yamldoc.Readers{
		"input": into(&input), "output": into(&output),
		"cache_read": into(&cacheRead), "cache_write": into(&cacheWrite), "cache_write_1h": into(&cacheWrite1h),
	})
	if input == nil || output == nil {
		v.Fail("needs both input and output", "write it like {input: 3, output: 15}, in dollars for a million tokens")
		return meter.Price{}
	}
	// A price that is left out is never free.
	price := meter.NewPrice(*input, *output, *input)
	if cacheRead != nil {
		price.CacheRead = *cacheRead
	}
	if cacheWrite != nil {
		price.CacheWrite, price.CacheWrite1h = *cacheWrite, max(*cacheWrite, price.CacheWrite1h)
	}
	if cacheWrite1h != nil {
		price.CacheWrite1h = *cacheWrite1h
	}
	return price
}
