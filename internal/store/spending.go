package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

// Account is the sessions that share a budget. A field that is zero matches all.
type Account struct {
	RepoID int64
	// Issue includes the pull requests that were opened for it.
	Issue int
	// Since is a midnight, UTC, before which nothing that was spent counts. It cannot go with Issue.
	Since time.Time
}

// Balance is what an account's sessions have used, and what is set aside for the agents of those that run.
type Balance struct{ Spent, Reserved record.Spending }

// Reserve sets aside for the session's agent what decide returns, in place of any earlier reservation,
// until the run has an outcome or the lease ends. No process can make another reservation meanwhile.
func (l *Lease) Reserve(ctx context.Context, accounts []Account, decide func([]Balance) record.Spending) error {
	return l.store.transact(ctx, func(tx *sql.Tx) error {
		if len(accounts) > 0 { // The balances have what this session has spent, and not what it had set aside.
			l.reserved = record.Spending{}
			if err := l.save(ctx, tx); err != nil {
				return err
			}
		}
		balances := make([]Balance, len(accounts))
		for i, account := range accounts {
			if err := balances[i].read(ctx, tx, account, l.store.now()); err != nil {
				return err
			}
		}
		l.reserved = decide(balances)
		return l.save(ctx, tx)
	})
}

// read looks at what is reserved first, so that a session which ends meanwhile is counted at least once.
func (b *Balance) read(ctx context.Context, db querier, account Account, now time.Time) error {
	var where conditions
	where.add(account.RepoID != 0, "repo_id = $%d", account.RepoID)
	where.add(account.Issue != 0, "issue = $%d", account.Issue)
	held := conditions{where.text, slices.Clone(where.args)}
	held.add(true, "held_until >= $%d", now.UnixMilli())
	err := db.QueryRowContext(ctx,
		`SELECT coalesce(sum(reserved_usd), 0), CAST(coalesce(sum(reserved_tokens), 0) AS BIGINT) FROM sessions WHERE ready_at > 0`+held.text,
		held.args...).Scan(&b.Reserved.CostUSD, &b.Reserved.Tokens)
	if err != nil {
		return err
	}
	table := "sessions"
	if account.Issue != 0 {
		where.text += ` AND NOT EXISTS (SELECT 1 FROM schedules s
			WHERE s.repo_id = sessions.repo_id AND s.issue = sessions.issue AND s.budget_since > sessions.created_at)`
	}
	if !account.Since.IsZero() {
		table = "spending"
		where.add(true, "day >= $%d", account.Since.UnixMilli())
	}
	return db.QueryRowContext(ctx,
		`SELECT coalesce(sum(cost_usd), 0), CAST(coalesce(sum(tokens), 0) AS BIGINT) FROM `+table+` WHERE true`+where.text,
		where.args...).Scan(&b.Spent.CostUSD, &b.Spent.Tokens)
}

// chargeToday books whatever a session has used since its row was last saved, so that one which lasts
// past midnight counts towards each day's budget.
func chargeToday(ctx context.Context, tx *sql.Tx, id string, used record.Spending) error {
	if used == (record.Spending{}) {
		return nil
	}
	_, err := tx.ExecContext(ctx,
		`INSERT INTO spending (day, session_id, repo_id, cost_usd, tokens)
		 SELECT CAST($1 AS BIGINT), id, repo_id, $2 - cost_usd, $3 - tokens FROM sessions WHERE id = $4 AND (cost_usd <> $2 OR tokens <> $3)
		 ON CONFLICT (day, session_id) DO UPDATE SET cost_usd = spending.cost_usd + excluded.cost_usd, tokens = spending.tokens + excluded.tokens`,
		time.Now().Truncate(24*time.Hour).UnixMilli(), used.CostUSD, used.Tokens, id)
	return err
}
