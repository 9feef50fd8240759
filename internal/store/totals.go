package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

// Dimension is something by which sessions are totalled.
type Dimension string

// The dimensions.
const (
	ByRepo   Dimension = "repo"
	ByRole   Dimension = "role"
	BySender Dimension = "sender"
	ByModel  Dimension = "model"
	// ByDay is the day, UTC, on which a session was created.
	ByDay Dimension = "day"
)

// Dimensions returns them all.
func Dimensions() []Dimension { return []Dimension{ByRepo, ByRole, BySender, ByModel, ByDay} }

// Group is what the sessions of a [Total] share. A field is empty unless its dimension was asked for.
type Group struct{ Repo, Role, Sender, Model, Day string }

// Value returns the group's value in a dimension.
func (g Group) Value(d Dimension) string { return *g.field(d) }

func (g *Group) field(d Dimension) *string {
	switch d {
	case ByRepo:
		return &g.Repo
	case ByRole:
		return &g.Role
	case BySender:
		return &g.Sender
	case ByModel:
		return &g.Model
	default:
		return &g.Day
	}
}

func (g Group) only(by []Dimension) (kept Group) {
	for _, d := range by {
		*kept.field(d) = g.Value(d)
	}
	return kept
}

// Total is what a group of sessions was charged, and what came of it.
type Total struct {
	Group
	Sessions int
	record.Spending
	// CostUnknown says that some of the cost is assumed, or missing.
	CostUnknown bool
	// PullsOpened counts the pull requests that the sessions opened, and PullsMerged those of them that have been merged since.
	PullsOpened, PullsMerged int
}

// CostPerMerge returns all the cost, that of fruitless sessions too, for each pull request that was merged.
func (t Total) CostPerMerge() (usd float64, ok bool) {
	return t.CostUSD / float64(max(1, t.PullsMerged)), t.PullsMerged > 0
}

// billed is a session as a total needs it.
type billed struct {
	repoID         int64
	group          Group
	bill           record.Bill
	opened, merged int
}

// A session without a row in bills has its bill worked out from its record.
const selectBilled = `SELECT created_at, id, sessions.repo_id, repo, role, opened, merged_by IS NOT NULL, bill,
	CASE WHEN bill IS NULL THEN request END, CASE WHEN bill IS NULL THEN run END
	FROM sessions LEFT JOIN bills ON session_id = id LEFT JOIN merges ON merges.repo_id = sessions.repo_id AND merges.number = opened`

func scanBilled(row scanner, at *position) (b billed, err error) {
	var bill *record.Bill
	var request *record.Request
	var run *record.Run
	var merged bool
	err = row.Scan(&at.created, &at.id, &b.repoID, &b.group.Repo, &b.group.Role, &b.opened, &merged,
		nullable{jsonColumn(&bill)}, nullable{jsonColumn(&request)}, nullable{jsonColumn(&run)})
	switch {
	case err != nil:
		return b, err
	case bill != nil:
		b.bill = *bill
	case request != nil && run != nil:
		b.bill = (&record.Session{Request: *request, Run: *run}).Bill()
	}
	if b.opened = min(b.opened, 1); merged {
		b.merged = 1
	}
	b.group.Sender, b.group.Day = b.bill.Sender, time.UnixMilli(at.created).UTC().Format(time.DateOnly)
	return b, nil
}

// Totals sums the sessions in scope, in order of the dimensions. By model, a session and its pull request count
// under each model that it used. A repository goes by the latest name that it has in scope. Memory grows
// with the groups, and not with the sessions.
func (s Sessions) Totals(ctx context.Context, scope Scope, by ...Dimension) ([]Total, error) {
	totals, names := map[Group]Total{}, map[int64]string{}
	byModel := slices.Contains(by, ByModel)
	for session, err := range walk(ctx, s.db, scope, selectBilled, scanBilled) {
		if err != nil {
			return nil, err
		}
		names[session.repoID] = cmp.Or(names[session.repoID], session.group.Repo)
		items := session.bill.Items
		if len(items) == 0 {
			items = []record.BillItem{{}}
		}
		for i, item := range items {
			session.group.Repo, session.group.Model = names[session.repoID], item.Model
			group := session.group.only(by)
			t := totals[group]
			t.Group, t.Spending, t.CostUnknown = group, t.Plus(item.Spending), t.CostUnknown || item.CostUnknown
			if i == 0 || byModel {
				t.Sessions, t.PullsOpened, t.PullsMerged = t.Sessions+1, t.PullsOpened+session.opened, t.PullsMerged+session.merged
			}
			totals[group] = t
		}
	}
	return slices.SortedFunc(maps.Values(totals), func(a, b Total) (order int) {
		for _, d := range by {
			order = cmp.Or(order, cmp.Compare(a.Value(d), b.Value(d)))
		}
		return order
	}), nil
}

func saveBill(ctx context.Context, tx *sql.Tx, s *record.Session) error {
	bill, err := json.Marshal(s.Bill())
	if err == nil {
		_, err = tx.ExecContext(ctx,
			`INSERT INTO bills (session_id, bill) VALUES ($1, $2)
			 ON CONFLICT (session_id) DO UPDATE SET bill = excluded.bill WHERE bills.bill <> excluded.bill`, s.ID, string(bill))
	}
	return err
}
