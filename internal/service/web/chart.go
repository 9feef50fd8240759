package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/markdown"
)

// measure is what a chart shows of each total.
type measure string

const (
	byCost     measure = "cost"
	byTokens   measure = "tokens"
	bySessions measure = "sessions"
)

// chooseMeasure returns the one that was asked for, or else the first of which there is any.
func chooseMeasure(asked measure, all store.Total) measure {
	switch {
	case asked == byCost || asked == byTokens || asked == bySessions:
		return asked
	case all.CostUSD > 0:
		return byCost
	case all.Tokens > 0:
		return byTokens
	}
	return bySessions
}

func (m measure) of(row spendRow) (value float64, text string) {
	switch m {
	case byCost:
		return row.CostUSD, dollars(row.CostUSD)
	case byTokens:
		return float64(row.Tokens), number(row.Tokens)
	default:
		return float64(row.Sessions), number(row.Count())
	}
}

// chart is an SVG's shapes. What varies with the screen is in per cent, so that its text keeps its size.
type chart struct {
	Measure measure
	Height  int
	// A chart has either Bars, which lie, or Columns, which stand on the days from First to Last.
	Bars, Columns     []shape
	First, Last, Peak string
	// Omitted counts the rows that have no bar.
	Omitted int
}

type shape struct {
	Label, Value        string
	X, Y, Width, Height string
}

func percent(share float64) string { return fmt.Sprintf("%.3f%%", 100*share) }

// share returns a row's part of the peak's, and no less than can be seen unless it is nothing.
func (m measure) share(row, peak spendRow) float64 {
	value, _ := m.of(row)
	most, _ := m.of(peak)
	if value <= 0 {
		return 0
	}
	return max(value/most, 0.005)
}

func (m measure) largestFirst(rows []spendRow) []spendRow {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b spendRow) int {
		first, _ := m.of(a)
		second, _ := m.of(b)
		return cmp.Compare(second, first)
	})
}

func barChart(rows []spendRow, m measure) chart {
	const maxBars, rowHeight, labelRoom = 12, 44, 60
	rows = m.largestFirst(rows)
	c := chart{Measure: m, Omitted: max(0, len(rows)-maxBars)}
	for _, row := range rows[:len(rows)-c.Omitted] {
		_, value := m.of(row)
		label := markdown.Truncate(markdown.Visible(strings.Join(row.Names, " · ")), labelRoom)
		c.Bars = append(c.Bars, shape{Label: label, Value: value, Y: fmt.Sprint(c.Height), Width: percent(m.share(row, rows[0]))})
		c.Height += rowHeight
	}
	return c
}

// dayChart leaves a gap for each day that has no row. The rows are in order.
func dayChart(rows []spendRow, m measure) chart {
	const top, plot, axis, minSlots = 24, 170, 26, 7
	if len(rows) == 0 {
		return chart{}
	}
	day := func(row spendRow) float64 {
		date, _ := time.Parse(time.DateOnly, row.Day) // The store wrote it.
		return float64(date.Unix() / (24 * 60 * 60))
	}
	first, last, peak := rows[0], rows[len(rows)-1], m.largestFirst(rows)[0]
	slots := max(day(last)-day(first)+1, minSlots)
	start := day(last) - slots + 1
	c := chart{Measure: m, Height: top + plot + axis, First: time.Unix(int64(start)*24*60*60, 0).UTC().Format(time.DateOnly), Last: last.Day}
	_, c.Peak = m.of(peak)
	for _, row := range rows {
		_, value := m.of(row)
		height := plot * m.share(row, peak)
		c.Columns = append(c.Columns, shape{
			Label: row.Day, Value: value, X: percent((day(row) - start + 0.1) / slots), Width: percent(0.8 / slots),
			Y: fmt.Sprintf("%.1f", top+plot-height), Height: fmt.Sprintf("%.1f", height),
		})
	}
	return c
}
