package agent

import "encoding/json"

// maxTokens is far more than any run uses, and far less than would overflow a sum.
const maxTokens = 1 << 40

// Budget caps one run that no gateway meters. A zero field caps nothing. A cap acts between the model's answers, so a run
// can pass it by those that are under way.
type Budget struct {
	// CostUSD binds only an agent that enforces [Options.MaxCostUSD] itself.
	CostUSD float64
	Tokens  int64
}

// Usage is what a run consumed, as the agent counts it.
type Usage struct {
	// CostUSD is zero if CostUnknown is set, as it is when the agent reported tokens only.
	CostUSD     float64 `json:"cost_usd"`
	CostUnknown bool    `json:"cost_unknown,omitempty"`
	Turns       int     `json:"turns"`
	// InputTokens includes the tokens that were read from a cache or written to one.
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
}

// Tokens is the figure that a [Budget] caps.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

func (u *Usage) add(input, output tokenCount) {
	u.InputTokens = min(u.InputTokens+int64(input), maxTokens)
	u.OutputTokens = min(u.OutputTokens+int64(output), maxTokens)
}

type tokens struct{ input, output tokenCount }

// tokenCount is a number from an agent's output, brought into range.
type tokenCount int64

func (c *tokenCount) UnmarshalJSON(data []byte) error {
	var n float64
	err := json.Unmarshal(data, &n)
	*c = tokenCount(min(max(n, 0), maxTokens))
	return err
}
