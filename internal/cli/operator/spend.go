package operator

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/listing"
)

// spendRow is what `paddock spend --json` prints, so its JSON form only grows. It has the dimensions that were asked for.
type spendRow struct {
	Repo   *string `json:"repo,omitempty"`
	Role   *string `json:"role,omitempty"`
	Sender *string `json:"sender,omitempty"`
	Model  *string `json:"model,omitempty"`
	Day    *string `json:"day,omitempty"`

	Sessions    int     `json:"sessions"`
	Tokens      int64   `json:"tokens"`
	CostUSD     float64 `json:"cost_usd"`
	CostUnknown bool    `json:"cost_unknown"`
	PullsOpened int     `json:"pulls_opened"`
	PullsMerged int     `json:"pulls_merged"`
	// CostPerMerge is null if nothing was merged.
	CostPerMerge *float64 `json:"cost_per_merged_usd"`

	group store.Group
}

func newSpendRow(t store.Total, by []store.Dimension) spendRow {
	asked := func(d store.Dimension) *string {
		if !slices.Contains(by, d) {
			return nil
		}
		return new(t.Value(d))
	}
	row := spendRow{
		Repo: asked(store.ByRepo), Role: asked(store.ByRole), Sender: asked(store.BySender), Model: asked(store.ByModel), Day: asked(store.ByDay),
		Sessions: t.Sessions, Tokens: t.Tokens, CostUSD: rounded(t.CostUSD), CostUnknown: t.CostUnknown,
		PullsOpened: t.PullsOpened, PullsMerged: t.PullsMerged, group: t.Group,
	}
	if each, ok := t.CostPerMerge(); ok {
		row.CostPerMerge = new(rounded(each))
	}
	return row
}

// rounded drops the noise of a sum in binary.
func rounded(usd float64) float64 { return math.Round(usd*1e9) / 1e9 }

// dollars has cents in a table, and every digit in CSV.
func dollars(usd float64, format listing.Format) string {
	if format == listing.Table && (usd == 0 || usd >= 0.01) {
		return strconv.FormatFloat(usd, 'f', 2, 64)
	}
	return strconv.FormatFloat(rounded(usd), 'f', -1, 64)
}

func spendColumns(format listing.Format, by []store.Dimension) (columns []listing.Column[spendRow]) {
	for _, d := range by {
		columns = append(columns, listing.Column[spendRow]{Name: string(d), Value: func(r spendRow) string { return r.group.Value(d) }})
	}
	return append(columns, []listing.Column[spendRow]{
		{Name: "sessions", Value: func(r spendRow) string { return strconv.Itoa(r.Sessions) }},
		{Name: "tokens", Value: func(r spendRow) string { return strconv.FormatInt(r.Tokens, 10) }},
		{Name: "cost_usd", Value: func(r spendRow) string { return dollars(r.CostUSD, format) }},
		{Name: "cost_unknown", Value: func(r spendRow) string { return strconv.FormatBool(r.CostUnknown) }},
		{Name: "pulls_opened", Value: func(r spendRow) string { return strconv.Itoa(r.PullsOpened) }},
		{Name: "pulls_merged", Value: func(r spendRow) string { return strconv.Itoa(r.PullsMerged) }},
		{Name: "cost_per_merged_usd", Value: func(r spendRow) string {
			if r.CostPerMerge == nil {
				return ""
			}
			return dollars(*r.CostPerMerge, format)
		}},
	}...)
}

// Spend prints the totals of the sessions in scope.
func (c Console) Spend(ctx context.Context, scope store.Scope, by []store.Dimension, format listing.Format) error {
	totals, err := c.Store.Sessions.Totals(ctx, scope, by...)
	if err != nil {
		return err
	}
	out := listing.New(c.Out, format, spendColumns(format, by))
	for _, total := range totals {
		if err := out.Write(newSpendRow(total, by)); err != nil {
			return err
		}
	}
	return out.Close()
}
