package config

import "github.com/paddock-app/paddock/internal/yamldoc"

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
