package session

import (
	"context"
	"time"

	"github.com/paddock-app/paddock/internal/agent"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/store"
)

// allowance is the most that the agent may use now.
type allowance struct {
	agent.Budget
	// costKey and tokensKey name the budgets that have the least left.
	costKey, tokensKey string
}

// allowance returns what is left of the tightest budgets, or an error that names one that is spent.
// Sessions that run side by side do not see each other's use until they end.
func (s *session) allowance(ctx context.Context) (allowance, error) {
	budgets, midnight := s.config.Budgets, time.Now().Truncate(24*time.Hour)
	var left allowance
	for _, b := range []struct {
		key, what string
		config.Budget
		spent func() (store.Spending, error)
	}{
		{"budgets.session", "this session", budgets.Session, func() (store.Spending, error) { return s.Run.Spent, nil }},
		{"budgets.issue", "the sessions for this issue", budgets.Issue, func() (store.Spending, error) {
			return s.host.Store.SpentOn(ctx, s.Repo.ID, s.Issue)
		}},
		{"budgets.day", "today's sessions (UTC)", budgets.Day, func() (store.Spending, error) {
			return s.host.Store.SpentSince(ctx, midnight)
		}},
		{"repositories.*.budgets.day", "today's sessions (UTC) in this repository", s.config.Repository.Day, func() (store.Spending, error) {
			return s.host.Store.SpentIn(ctx, s.Repo.ID, midnight)
		}},
	} {
		if b.Budget == (config.Budget{}) {
			continue
		}
		spent, err := b.spent()
		if err != nil {
			return left, err
		}
		if !tighten(&left.CostUSD, &left.costKey, b.CostUSD, spent.CostUSD, b.key+".cost_usd") {
			return left, hopeless("the budget is spent: %s cost $%.2f, and the operator's %s.cost_usd is %v", b.what, spent.CostUSD, b.key, b.CostUSD)
		}
		if !tighten(&left.Tokens, &left.tokensKey, b.Tokens, spent.Tokens, b.key+".tokens") {
			return left, hopeless("the budget is spent: %s used %d tokens, and the operator's %s.tokens is %d", b.what, spent.Tokens, b.key, b.Tokens)
		}
	}
	return left, nil
}

// tighten lowers left to what remains of limit, and reports whether anything does.
func tighten[T int64 | float64](left *T, leftKey *string, limit, spent T, key string) bool {
	if limit != 0 && (*left == 0 || limit-spent < *left) {
		*left, *leftKey = limit-spent, key
	}
	return limit == 0 || spent < limit
}

// explain adds to an agent's failure the budget that caused it.
func (a allowance) explain(result agent.Result) string {
	if !result.OverBudget {
		return result.Failure
	}
	key := a.costKey
	if key == "" || a.Tokens > 0 && result.Usage != nil && result.Usage.Tokens() >= a.Tokens {
		key = a.tokensKey
	}
	return result.Failure + ", which was what remained of the operator's " + key
}
