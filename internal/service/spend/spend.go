// Package spend lists what sessions cost, in the same form for `paddock spend` and for the page's export.
package spend

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/listing"
)

// row is what `paddock spend --json` prints, so its JSON form only grows. It has the dimensions that were asked for.
type row struct {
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

func newRow(t store.Total, by []store.Dimension) row {
	asked := func(d store.Dimension) *string {
		if !slices.Contains(by, d) {
			return nil
		}
		return new(t.Value(d))
	}
	r := row{
		Repo: asked(store.ByRepo), Role: asked(store.ByRole), Sender: asked(store.BySender), Model: asked(store.ByModel), Day: asked(store.ByDay),
		Sessions: t.Sessions, Tokens: t.Tokens, CostUSD: listing.Rounded(t.CostUSD), CostUnknown: t.CostUnknown,
		PullsOpened: t.PullsOpened, PullsMerged: t.PullsMerged, group: t.Group,
	}
	if each, ok := t.CostPerMerge(); ok {
		r.CostPerMerge = new(listing.Rounded(each))
	}
	return r
}

func columns(format listing.Format, by []store.Dimension) (all []listing.Column[row]) {
	for _, d := range by {
		all = append(all, listing.Column[row]{Name: string(d), Value: func(r row) string { return r.group.Value(d) }})
	}
	return append(all, []listing.Column[row]{
		{Name: "sessions", Value: func(r row) string { return strconv.Itoa(r.Sessions) }},
		{Name: "tokens", Value: func(r row) string { return strconv.FormatInt(r.Tokens, 10) }},
		{Name: "cost_usd", Value: func(r row) string { return listing.Dollars(r.CostUSD, format) }},
		{Name: "cost_unknown", Value: func(r row) string { return strconv.FormatBool(r.CostUnknown) }},
		{Name: "pulls_opened", Value: func(r row) string { return strconv.Itoa(r.PullsOpened) }},
		{Name: "pulls_merged", Value: func(r row) string { return strconv.Itoa(r.PullsMerged) }},
		{Name: "cost_per_merged_usd", Value: func(r row) string {
			if r.CostPerMerge == nil {
				return ""
			}
			return listing.Dollars(*r.CostPerMerge, format)
		}},
	}...)
}

// Write lists totals that were made by the dimensions.
func Write(w io.Writer, totals []store.Total, by []store.Dimension, format listing.Format) error {
	out := listing.New(w, format, columns(format, by))
	for _, total := range totals {
		if err := out.Write(newRow(total, by)); err != nil {
			return err
		}
	}
	return out.Close()
}

// ParseDimensions reads their names as people type them, and drops repeats.
func ParseDimensions(words []string) (by []store.Dimension, err error) {
	for _, word := range words {
		d := store.Dimension(strings.ToLower(strings.TrimSpace(word)))
		if !slices.Contains(store.Dimensions(), d) {
			return nil, fmt.Errorf("cannot total by %.40q; choose among repo, role, sender, model and day", word)
		}
		if !slices.Contains(by, d) {
			by = append(by, d)
		}
	}
	return by, nil
}
