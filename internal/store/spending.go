package store

import (
	"context"
	"time"
)

// Spending is what agents have used, as far as they said.
type Spending struct {
	CostUSD float64 `json:"cost_usd"`
	Tokens  int64   `json:"tokens"`
}

const selectSpending = `SELECT coalesce(sum(cost_usd), 0), CAST(coalesce(sum(tokens), 0) AS BIGINT) FROM sessions `

// SpentOn returns what the sessions on an issue, and on the pull requests opened for it, have used.
func (s *Store) SpentOn(ctx context.Context, repoID int64, issue int) (spent Spending, err error) {
	err = s.db.QueryRowContext(ctx, selectSpending+`WHERE repo_id = $1 AND issue = $2`, repoID, issue).Scan(&spent.CostUSD, &spent.Tokens)
	return spent, err
}

// SpentSince returns what the sessions that started after a time have used.
func (s *Store) SpentSince(ctx context.Context, since time.Time) (spent Spending, err error) {
	err = s.db.QueryRowContext(ctx, selectSpending+`WHERE started_at >= $1`, since.UnixMilli()).Scan(&spent.CostUSD, &spent.Tokens)
	return spent, err
}

// SpentIn is [Store.SpentSince] for one repository.
func (s *Store) SpentIn(ctx context.Context, repoID int64, since time.Time) (spent Spending, err error) {
	err = s.db.QueryRowContext(ctx, selectSpending+`WHERE started_at >= $1 AND repo_id = $2`, since.UnixMilli(), repoID).
		Scan(&spent.CostUSD, &spent.Tokens)
	return spent, err
}
