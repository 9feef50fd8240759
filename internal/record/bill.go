package record

import (
	"cmp"
	"slices"
)

// Bill is who asked for a session, and what it was charged. Its JSON form is stored, so it only grows.
type Bill struct {
	Sender string `json:"sender"`
	// Items add up to all that the budgets were charged. A model has at most one.
	Items []BillItem `json:"items,omitempty"`
}

// BillItem is the charge for one model.
type BillItem struct {
	Model string `json:"model"`
	Spending
	// CostUnknown says that some of the cost is assumed, or missing.
	CostUnknown bool `json:"cost_unknown,omitempty"`
}

// Bill returns the session's bill so far. What was not counted by model is put down to the role's
// model or, if that names none, to its kind of agent.
func (s *Session) Bill() Bill {
	const roundingError = 1e-9
	run, bill := &s.Run, Bill{Sender: s.Sender.Login}
	for _, used := range run.Usage {
		bill.Items = append(bill.Items, BillItem{used.Model, used.Amount(), used.CostUnknown})
	}
	rest := run.Spent.Plus(run.Charged).Less(run.Usage.Total().Amount())
	if rest.CostUSD < roundingError {
		rest.CostUSD = 0
	}
	silent := len(run.Usage) == 0 && !run.CostKnown() && (rest != Spending{} || run.Turns > 0 && run.Outcome != "" && len(s.Role.Credentials) > 0)
	unknown := silent || len(run.Unmetered) > 0 || run.Charged != Spending{}
	if !unknown && rest == (Spending{}) {
		return bill
	}
	model := cmp.Or(s.Role.Agent.Model, string(s.Role.Agent.Kind))
	i := slices.IndexFunc(bill.Items, func(item BillItem) bool { return item.Model == model })
	if i < 0 {
		i, bill.Items = len(bill.Items), append(bill.Items, BillItem{Model: model})
	}
	item := &bill.Items[i]
	item.Spending, item.CostUnknown = item.Plus(rest), item.CostUnknown || unknown
	return bill
}
