package meter

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

// Count is what one model did for one request.
type Count struct {
	// Model is the name that the provider gave, if any.
	Model string
	// The kinds of token do not overlap.
	Input, CacheRead, CacheWrite, CacheWrite1h, Output int64
	// Searches is how often the provider searched the web.
	Searches int64
	// Surcharge, if set, multiplies the tokens' price, as for a faster tier of service.
	Surcharge float64
	// Estimated says that the provider did not give all of these figures.
	Estimated bool
}

// Price is in dollars for a million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite, CacheWrite1h float64
	// long, if set, raises the price of a request whose input is long.
	long longInput
}

// longInput multiplies the prices of a request with more than a number of input tokens.
type longInput struct {
	above         int64
	input, output float64
}

// NewPrice returns a price at which writing to the cache costs what it usually does: a quarter more
// than input, or double for an hour.
func NewPrice(input, output, cacheRead float64) Price {
	return Price{Input: input, Output: output, CacheRead: cacheRead, CacheWrite: 1.25 * input, CacheWrite1h: 2 * input}
}

// searchUSD is what both providers take for one search.
const searchUSD = 0.01

func (p Price) of(c Count) float64 {
	input := p.Input*float64(c.Input) + p.CacheRead*float64(c.CacheRead) + p.CacheWrite*float64(c.CacheWrite) + p.CacheWrite1h*float64(c.CacheWrite1h)
	output := p.Output * float64(c.Output)
	if p.long.above > 0 && c.input() > p.long.above {
		input, output = input*p.long.input, output*p.long.output
	}
	return (input+output)/1e6*cmp.Or(c.Surcharge, 1) + searchUSD*float64(c.Searches)
}

func (c Count) input() int64 { return c.Input + c.CacheRead + c.CacheWrite + c.CacheWrite1h }

// Prices are the operator's, by the model's name in lower case. They go before the built-in ones.
type Prices map[string]Price

// price returns the usage for a count. A provider may answer under another name than it was asked by,
// so the requested name serves if only that has a price.
func (p Prices) price(c Count, requested string) ModelUsage {
	answered := cmp.Or(c.Model, requested)
	price, model, known := p.lookup(answered, requested)
	if !known {
		if price, model, known = builtIn().lookup(answered, requested); !known {
			price, model = assumed(), answered
		}
	}
	return ModelUsage{
		Model: model, InputTokens: c.input(), CacheReadTokens: c.CacheRead, CacheWriteTokens: c.CacheWrite + c.CacheWrite1h,
		OutputTokens: c.Output, CostUSD: price.of(c), CostUnknown: !known, Estimated: c.Estimated,
	}
}

// decoration is what a name may have besides the model's own: a provider before it, or a snapshot's date after it.
var decoration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(anthropic|openai)/|(-\d{8}|-\d{4}-\d\d-\d\d|-latest)$`)
})

func (p Prices) lookup(names ...string) (_ Price, name string, found bool) {
	for _, name := range names {
		lower := strings.ToLower(name)
		for _, spelling := range []string{lower, decoration().ReplaceAllString(lower, "")} {
			if price, found := p[spelling]; found {
				return price, name, true
			}
		}
	}
	return Price{}, "", false
}
