package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/runner"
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

func ownBudget(settings RepoSettings, spent record.Spending) budget {
	return budget{key: "budgets.session", what: "this session", Budget: settings.Budgets.Session, Balance: store.Balance{Spent: spent}}
}

// sharedBudgets returns the caps that are set and that other sessions count towards.
func sharedBudgets(repoID int64, issue int, settings RepoSettings, now time.Time) []budget {
	set, day := settings.Budgets, now.UTC().Truncate(24*time.Hour)
	month := day.AddDate(0, 0, 1-day.Day())
	return slices.DeleteFunc([]budget{
		{key: "budgets.issue", what: "the sessions for this issue", Budget: set.Issue, account: store.Account{RepoID: repoID, Issue: issue}},
		{key: "budgets.day", what: "today's sessions (UTC)", Budget: set.Day, account: store.Account{Since: day}},
		{key: "budgets.month", what: "this month's sessions (UTC)", Budget: set.Month, account: store.Account{Since: month}},
		{
			key: "repositories.*.budgets.day", what: "today's sessions (UTC) in this repository",
			Budget: settings.DayBudget, account: store.Account{RepoID: repoID, Since: day},
		},
		{
			key: "repositories.*.budgets.month", what: "this month's sessions (UTC) in this repository",
			Budget: settings.MonthBudget, account: store.Account{RepoID: repoID, Since: month},
		},
	}, func(b budget) bool { return b.Budget == config.Budget{} })
}

// rounding is more than a sum of costs can be out by, and less than any token costs.
const rounding = 1e-10

// spent returns a [meter.SpentError] if nothing is left of the budget.
func (b budget) spent() error {
	switch {
	case b.CostUSD != 0 && b.Spent.CostUSD >= b.CostUSD-rounding:
		return meter.SpentError{Reason: fmt.Sprintf("the budget is spent: %s cost $%.2f, and the operator's %s.cost_usd is %v", b.what, b.Spent.CostUSD, b.key, b.CostUSD)}
	case b.Tokens != 0 && b.Spent.Tokens >= b.Tokens:
		return meter.SpentError{Reason: fmt.Sprintf("the budget is spent: %s used %d tokens, and the operator's %s.tokens is %d", b.what, b.Spent.Tokens, b.key, b.Tokens)}
	default:
		return nil
	}
}

// within reports whether an amount is less than a limit, in each unit that the budget caps.
func (b budget) within(amount, limit record.Spending) bool {
	return (b.CostUSD == 0 || amount.CostUSD < limit.CostUSD-rounding) && (b.Tokens == 0 || amount.Tokens < limit.Tokens)
}

// hasRoom reports whether anything would be left if all that is set aside were used, and an amount besides.
func (b budget) hasRoom(besides record.Spending) bool {
	return b.within(b.Spent.Plus(b.Reserved).Plus(besides), record.Spending(b.Budget))
}

// admits says whether a session may make a request now, beside those of its own that are pending.
func admits(budgets []budget, pending record.Spending) (bool, error) {
	room := true
	for _, b := range budgets {
		if err := b.spent(); err != nil {
			return false, err
		}
		room = room && b.hasRoom(pending)
	}
	return room, nil
}

// requireMeter refuses a role that could spend past a budget unseen.
func requireMeter(s *record.Session, settings RepoSettings, metering runner.Metering) error {
	budgets := append(sharedBudgets(s.Repo.ID, s.Issue, settings, time.Now()), ownBudget(settings, s.Run.Spent))
	if len(metering.Unmetered) == 0 || budgets[0].Budget == (config.Budget{}) {
		return nil
	}
	return record.Errorf(record.Permanent, "the operator's %s cannot be held, since %s leads to a model whose API Paddock does not meter; "+
		"use a credential whose api is anthropic or openai, in a mode with a gateway, or remove the budget", budgets[0].key, metering.Unmetered[0])
}

// allowance is the most that the agent may use when a turn begins.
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
	own, shared := ownBudget(settings, s.Run.Spent), sharedBudgets(s.Repo.ID, s.Issue, settings, time.Now())
	if len(shared) == 0 {
		left, _ = allow(own, nil)
		return left, nil
	}
	var contested string
	err = reserveFrom(ctx, lease, shared, func() record.Spending {
		left, contested = allow(own, shared)
		return left.reserved
	})
	if err == nil && contested != "" { // The running sessions may not use all that they reserved.
		err = record.WaitFor(retry, "what remains of "+contested+" is set aside for the sessions that are running")
	}
	return left, err
}

// reserveFrom fills in the budgets' balances, and sets aside what decide then returns.
func reserveFrom(ctx context.Context, lease *store.Lease, shared []budget, decide func() record.Spending) error {
	var accounts []store.Account
	for _, b := range shared {
		accounts = append(accounts, b.account)
	}
	return lease.Reserve(ctx, accounts, func(balances []store.Balance) record.Spending {
		for i := range shared {
			shared[i].Balance = balances[i]
		}
		return decide()
	})
}

// allow returns a session's allowance, or else the key of a shared budget whose remainder others have set aside.
func allow(own budget, shared []budget) (left allowance, contested string) {
	left = tightest(append([]budget{own}, shared...))
	if left.spent != nil {
		return left, ""
	}
	left.reserved = left.share(own.Budget)
	if i := slices.IndexFunc(shared, func(b budget) bool { return !b.covers(left.reserved) }); i >= 0 {
		return allowance{}, shared[i].key
	}
	return left, ""
}

// tightest returns what is left of the budgets that have the least.
func tightest(budgets []budget) (left allowance) {
	for _, b := range budgets {
		if err := b.spent(); err != nil {
			return allowance{spent: record.As(record.Permanent, err)}
		}
		tighten(&left.CostUSD, &left.costKey, b.CostUSD, b.Spent.CostUSD, b.key+".cost_usd")
		tighten(&left.Tokens, &left.tokensKey, b.Tokens, b.Spent.Tokens, b.key+".tokens")
	}
	return left
}

// tighten lowers left to what remains of limit.
func tighten[T int64 | float64](left *T, leftKey *string, limit, spent T, key string) {
	if limit != 0 && (*left == 0 || limit-spent < *left) {
		*left, *leftKey = limit-spent, key
	}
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
	return b.hasRoom(record.Spending{}) &&
		fits(share.CostUSD, b.CostUSD, b.Spent.CostUSD, b.Reserved.CostUSD) && fits(share.Tokens, b.Tokens, b.Spent.Tokens, b.Reserved.Tokens)
}

func fits[T int64 | float64](share, limit, spent, reserved T) bool {
	return share == 0 || limit == 0 || share <= limit-spent-reserved
}

// assumedPrice is in dollars for each token. It is on the high side, since most tokens are read from a cache.
const assumedPrice = 10.0 / 1e6

// charge returns what the budgets are charged for a turn that no gateway meters, besides the usage that its
// agent reported, which may be nil. What is unknown is taken to be all that was set aside. If no cost was set aside, the tokens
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

// explain adds the budget to the failure of an agent that was stopped by its own count.
func (a allowance) explain(result agent.Result) string {
	if !result.OverBudget || result.Usage == nil {
		return result.Failure
	}
	key := a.costKey
	if key == "" || a.Tokens > 0 && result.Usage.Tokens() >= a.Tokens {
		key = a.tokensKey
	}
	return result.Failure + ", which was what remained of the operator's " + key
}
