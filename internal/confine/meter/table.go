package meter

import (
	"strings"
	"sync"
)

// assumed is the price of a model that has none. Few cost more.
func assumed() Price { return NewPrice(15, 75, 1.5) }

// builtIn holds list prices as of December 2026. docs/operators/budgets.md repeats that date.
var builtIn = sync.OnceValue(func() Prices {
	prices := Prices{}
	add := func(input, output, cacheRead float64, long longInput, models string) {
		price := NewPrice(input, output, cacheRead)
		price.long = long
		for model := range strings.FieldsSeq(models) {
			prices[model] = price
		}
	}
	var flat longInput
	add(8, 40, 0.2, flat, "claude-fable-5-2")
	add(10, 50, 0.25, flat, "claude-fable-5-1")
	add(10, 50, 1, flat, "claude-fable-5")
	add(4, 20, 0.2, flat, "claude-opus-5-6 claude-opus-5-5")
	add(5, 25, 0.5, flat, "claude-opus-5 claude-opus-4-8 claude-opus-4-7 claude-opus-4-6 claude-opus-4-5")
	add(15, 75, 1.5, flat, "claude-opus-4-1 claude-opus-4-0 claude-opus-4")
	add(2, 10, 0.1, flat, "claude-sonnet-5-6 claude-sonnet-5-5")
	add(2, 10, 0.2, flat, "claude-sonnet-5")
	add(3, 15, 0.3, flat, "claude-sonnet-4-6 claude-3-7-sonnet")
	add(3, 15, 0.3, longInput{200_000, 2, 1.5}, "claude-sonnet-4-5 claude-sonnet-4-0 claude-sonnet-4")
	add(0.1, 0.5, 0.01, longInput{100_000, 5, 5}, "claude-haiku-5-5")
	add(1, 5, 0.1, flat, "claude-haiku-4-5")
	add(0.8, 4, 0.08, flat, "claude-3-5-haiku")

	long := longInput{272_000, 2, 1.5}
	add(10, 50, 1, long, "gpt-6-astra")
	add(2, 10, 0.1, long, "gpt-6.1-sol")
	add(2, 10, 0.2, long, "gpt-6-sol")
	add(0.1, 0.5, 0.01, long, "gpt-6-luna")
	add(4, 20, 0.4, long, "gpt-5.6-sol")
	add(2, 12, 0.2, long, "gpt-5.6-terra")
	add(0.2, 1.2, 0.02, long, "gpt-5.6-luna")
	add(5, 30, 0.5, long, "gpt-5.5")
	add(30, 180, 30, long, "gpt-5.5-pro gpt-5.4-pro")
	add(2.5, 15, 0.25, long, "gpt-5.4")
	add(0.75, 4.5, 0.075, flat, "gpt-5.4-mini")
	add(0.2, 1.25, 0.02, flat, "gpt-5.4-nano")
	add(1.75, 14, 0.175, flat, "gpt-5.3-codex gpt-5.2 gpt-5.2-codex")
	add(21, 168, 21, flat, "gpt-5.2-pro")
	add(1.25, 10, 0.125, flat, "gpt-5.1 gpt-5.1-codex gpt-5 gpt-5-codex")
	add(15, 120, 15, flat, "gpt-5-pro")
	add(0.25, 2, 0.025, flat, "gpt-5-mini gpt-5.1-codex-mini")
	add(0.05, 0.4, 0.005, flat, "gpt-5-nano")
	add(2, 8, 0.5, flat, "gpt-4.1 o3")
	add(0.4, 1.6, 0.1, flat, "gpt-4.1-mini")
	add(0.1, 0.4, 0.025, flat, "gpt-4.1-nano")
	add(2.5, 10, 1.25, flat, "gpt-4o")
	add(0.15, 0.6, 0.075, flat, "gpt-4o-mini")
	add(20, 80, 20, flat, "o3-pro")
	add(1.1, 4.4, 0.275, flat, "o4-mini")
	return prices
})
