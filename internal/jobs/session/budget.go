package session

import (
	"context"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

// budget is one of the operator's caps, with its balance for a session.
type budget struct {
	key, what string
	config.Budget
	account store.Account
	store.Balance
}

// sharedBudgets returns the caps that are set and that other sessions count towards.
func sharedBudgets(s *record.Session, settings RepoSettings) []budget {
	set, midnight := settings.Budgets, time.Now().Truncate(24*time.Hour)
	return slices.DeleteFunc([]budget{
		{key: "budgets.issue", what: "the sessions for this issue", Budget: set.Issue, account: store.Account{RepoID: s.Repo.ID, Issue: s.Issue}},
		{key: "budgets.day", what: "today's sessions (UTC)", Budget: set.Day, account: store.Account{Since: midnight}},
		{
			key: "repositories.*.budgets.day", what: "today's sessions (UTC) in this repository",
			Budget: settings.DayBudget, account: store.Account{RepoID: s.Repo.ID, Since: midnight},
		},
	}, func(b budget) bool { return b.Budget == config.Budget{} })
}

// allowance is the most that the agent may use now.
type allowance struct {
	agent.Budget
	// costKey and tokensKey name the budgets that have the least left.
	costKey, tokensKey string
	// reserved is the part that is set aside from the shared budgets.
	reserved record.Spending
	// spent names a budget of which nothing is left.
	spent error
}

// reserve works out the session's allowance and sets it aside, so that sessions which run side by
// side cannot pass a budget together.
func reserve(ctx context.Context, lease *store.Lease, settings RepoSettings, retry time.Duration) (left allowance, err error) {
	s := lease.Session
	own := budget{key: "budgets.session", what: "this session", Budget: settings.Budgets.Session, Balance: store.Balance{Spent: s.Run.Spent}}
	shared := sharedBudgets(s, settings)
	if len(shared) == 0 {
		left, _ = allow(own, nil)
		return left, nil
	}
	var accounts []store.Account
	for _, b := range shared {
		accounts = append(accounts, b.account)
	}
	var contested string
	err = lease.Reserve(ctx, accounts, func(balances []store.Balance) record.Spending {
		for i := range shared {
			shared[i].Balance = balances[i]
		}
		left, contested = allow(own, shared)
		return left.reserved
	})
	if err == nil && contested != "" { // The running sessions may not use all that they reserved.
		err = record.WaitFor(retry, "what remains of "+contested+" is set aside for the sessions that are running")
	}
	return left, err
}

// allow returns a session's allowance, or else the key of a shared budget whose remainder others have set aside.
func allow(own budget, shared []budget) (left allowance, contested string) {
	left = tightest(append([]budget{own}, shared...))
	left.reserved = left.share(own.Budget)
	if i := slices.IndexFunc(shared, func(b budget) bool { return !b.covers(left.reserved) }); i >= 0 {
		return allowance{}, shared[i].key
	}
	return left, ""
}

// tightest returns what is left of the budgets that have the least.
func tightest(budgets []budget) (left allowance) {
	for _, b := range budgets {
		if !tighten(&left.CostUSD, &left.costKey, b.CostUSD, b.Spent.CostUSD, b.key+".cost_usd") {
			return allowance{spent: record.Errorf(record.Permanent, "the budget is spent: %s cost $%.2f, and the operator's %s.cost_usd is %v", b.what, b.Spent.CostUSD, b.key, b.CostUSD)}
		}
		if !tighten(&left.Tokens, &left.tokensKey, b.Tokens, b.Spent.Tokens, b.key+".tokens") {
			return allowance{spent: record.Errorf(record.Permanent, "the budget is spent: %s used %d tokens, and the operator's %s.tokens is %d", b.what, b.Spent.Tokens, b.key, b.Tokens)}
		}
	}
	return left
}

// tighten lowers left to what remains of limit, and reports whether anything does.
func tighten[T int64 | float64](left *T, leftKey *string, limit, spent T, key string) bool {
	if limit != 0 && (*left == 0 || limit-spent < *left) {
		*left, *leftKey = limit-spent, key
	}
	return limit == 0 || spent < limit
}

// share is the part of the allowance to set aside. Without a cap of the session's own, that would be
// the whole of a shared budget, and sessions would run one at a time.
func (a allowance) share(own config.Budget) (share record.Spending) {
	if own.CostUSD != 0 {
		share.CostUSD = a.CostUSD
	}
	if own.Tokens != 0 {
		share.Tokens = a.Tokens
	}
	return share
}

// covers reports whether the budget has room for a share beside those that are set aside.
func (b budget) covers(share record.Spending) bool {
	return fits(share.CostUSD, b.CostUSD, b.Spent.CostUSD, b.Reserved.CostUSD) && fits(share.Tokens, b.Tokens, b.Spent.Tokens, b.Reserved.Tokens)
}

func fits[T int64 | float64](share, limit, spent, reserved T) bool {
	return share == 0 || limit == 0 || share <= limit-spent-reserved
}

// assumedPrice is in dollars for each token. It is on the high side, since most tokens are read from a cache.
const assumedPrice = 10.0 / 1e6

// charge returns what the budgets are charged for a turn besides the usage that its agent reported, which
// may be nil. What is unknown is taken to be all that was set aside. If no cost was set aside, the tokens
// give an estimate.
func (a allowance) charge(role roles.Role, usage *agent.Usage) record.Spending {
	switch {
	case usage == nil && len(role.Credentials) == 0: // It had no key to spend with.
		return record.Spending{}
	case usage == nil:
		return a.reserved
	case !usage.CostUnknown:
		return record.Spending{}
	case a.reserved.CostUSD > 0:
		return record.Spending{CostUSD: a.reserved.CostUSD}
	default:
		return record.Spending{CostUSD: min(a.CostUSD, assumedPrice*float64(usage.Tokens()))}
	}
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
