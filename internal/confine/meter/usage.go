package meter

import (
	"slices"
	"strings"
)

// Amount is a quantity of what budgets cap.
type Amount struct {
	CostUSD float64 `json:"cost_usd"`
	Tokens  int64   `json:"tokens"`
}

// Plus returns the sum.
func (a Amount) Plus(other Amount) Amount {
	return Amount{a.CostUSD + other.CostUSD, a.Tokens + other.Tokens}
}

// Less returns the difference, which is zero in a unit of which other has more.
func (a Amount) Less(other Amount) Amount {
	return Amount{max(0, a.CostUSD-other.CostUSD), max(0, a.Tokens-other.Tokens)}
}

// Max returns the greater in each unit.
func (a Amount) Max(other Amount) Amount {
	return Amount{max(a.CostUSD, other.CostUSD), max(a.Tokens, other.Tokens)}
}

// ModelUsage is what was asked of one model.
type ModelUsage struct {
	Model    string `json:"model"`
	Requests int64  `json:"requests"`
	// InputTokens includes CacheReadTokens and CacheWriteTokens.
	InputTokens      int64 `json:"input_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens int64 `json:"cache_write_tokens,omitempty"`
	OutputTokens     int64 `json:"output_tokens"`
	// CostUSD is what the budgets were charged.
	CostUSD float64 `json:"cost_usd"`
	// CostUnknown says that the model has no price, so that CostUSD is no more than an assumption.
	CostUnknown bool `json:"cost_unknown,omitempty"`
	// Estimated says that an answer came without its count of tokens.
	Estimated bool `json:"estimated,omitempty"`
}

// Amount returns the cost, and the tokens of every kind together.
func (u ModelUsage) Amount() Amount { return Amount{u.CostUSD, u.InputTokens + u.OutputTokens} }

func (u *ModelUsage) add(other ModelUsage) {
	u.Requests += other.Requests
	u.InputTokens += other.InputTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.OutputTokens += other.OutputTokens
	u.CostUSD += other.CostUSD
	u.CostUnknown = u.CostUnknown || other.CostUnknown
	u.Estimated = u.Estimated || other.Estimated
}

// Usage has an entry for each model, in the order of their names.
type Usage []ModelUsage

const (
	// maxModels bounds a [Usage], whose names the sandbox can choose. Further ones are summed as otherModels.
	maxModels   = 32
	otherModels = "other"
)

// Plus returns the sum, and changes neither.
func (u Usage) Plus(other Usage) Usage {
	sum := slices.Clone(u)
	find := func(model string) (int, bool) {
		return slices.BinarySearchFunc(sum, model, func(m ModelUsage, name string) int { return strings.Compare(m.Model, name) })
	}
	for _, m := range other {
		if _, found := find(m.Model); !found && len(sum) >= maxModels {
			m.Model = otherModels
		}
		if i, found := find(m.Model); found {
			sum[i].add(m)
		} else {
			sum = slices.Insert(sum, i, m)
		}
	}
	return sum
}

// Total returns the sum over all models, which has no name.
func (u Usage) Total() (total ModelUsage) {
	for _, m := range u {
		total.add(m)
	}
	return total
}
