package web

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/service/spend"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/internal/text/listing"
	"github.com/paddock-app/paddock/internal/text/period"
)

// maxSpendRows bounds the table. The export has all of them.
const maxSpendRows = 1000

type spendPage struct {
	Repo, Measure choice
	Since, Until  string
	Dimensions    []dimension
	Periods       []periodLink
	// Mistake says what is wrong with the form.
	Mistake string
	Refused []string

	By    []dimension
	All   spendRow
	Rows  []spendRow
	Chart chart
	// Unlisted counts the rows for which the table has no room, and Query is the page's, for the export.
	Unlisted int64
	Query    string
}

type dimension struct {
	Name   store.Dimension
	Label  string
	Chosen bool
}

type periodLink struct{ Label, Query string }

type spendRow struct {
	store.Total
	Names []string
}

// Count is the number of sessions.
func (r spendRow) Count() int64 { return int64(r.Sessions) }

// PerMerge is empty if nothing was merged.
func (r spendRow) PerMerge() string {
	if usd, ok := r.CostPerMerge(); ok {
		return dollars(usd)
	}
	return ""
}

// spendQuery reads the parameters as `paddock spend` reads its flags, and has the same defaults.
func spendQuery(req *reposRequest) (scope store.Scope, by []store.Dimension, err error) {
	typed := strings.ReplaceAll(strings.Join(req.http.URL.Query()["by"], " "), ",", " ")
	if by, err = spend.ParseDimensions(strings.Fields(cmp.Or(strings.TrimSpace(typed), string(store.ByRepo)))); err != nil {
		return scope, nil, err
	}
	scope.Repos = req.chosen()
	scope.Since, scope.Until, err = period.Parse(req.param("since"), req.param("until"), time.Now())
	return scope, by, err
}

func showSpend(req *reposRequest) error {
	scope, by, mistake := spendQuery(req)
	page, status := newSpendPage(req, by), http.StatusOK
	if mistake != nil {
		page.Mistake, status = mistake.Error(), http.StatusBadRequest
	} else if err := page.total(req, scope, by); err != nil {
		return err
	}
	render(req.request, status, "spend.html", frame[spendPage]{Title: "Spend", Section: "spend", Page: page})
	return nil
}

func newSpendPage(req *reposRequest, by []store.Dimension) spendPage {
	query := req.http.URL.Query()
	page := spendPage{
		Repo: req.repoChoice(), Measure: req.choice("show", "Chart", words(byCost, byTokens, bySessions)),
		Since: req.param("since"), Until: req.param("until"), Refused: req.refused, Query: "?" + query.Encode(),
	}
	labelled := func(d store.Dimension) dimension {
		label := strings.ToUpper(string(d[:1])) + string(d[1:])
		if d == store.ByRepo {
			label = "Repository"
		}
		return dimension{d, label, slices.Contains(by, d)}
	}
	for _, d := range store.Dimensions() {
		page.Dimensions = append(page.Dimensions, labelled(d))
	}
	for _, d := range by {
		page.By = append(page.By, labelled(d))
	}
	now := time.Now().UTC()
	thisMonth, lastMonth := now.Format("2006-01"), now.AddDate(0, 0, -now.Day()).Format("2006-01")
	for _, p := range []struct{ label, since, until string }{{"This month", thisMonth, thisMonth}, {"Last month", lastMonth, lastMonth}, {"All time", "", ""}} {
		within := url.Values{"since": {p.since}, "until": {p.until}, "by": query["by"], "repo": query["repo"], "show": query["show"]}
		page.Periods = append(page.Periods, periodLink{p.label, "?" + within.Encode()})
	}
	return page
}

func (p *spendPage) total(req *reposRequest, scope store.Scope, by []store.Dimension) error {
	totals, err := req.store.Sessions.Totals(req.ctx(), scope, by...)
	if err != nil {
		return err
	}
	// The rows do not add up to this, since a session counts under each model that it used.
	all, err := req.store.Sessions.Totals(req.ctx(), scope)
	if err != nil || len(all) == 0 {
		return err
	}
	rows := make([]spendRow, len(totals))
	for i, total := range totals {
		rows[i].Total = total
		for _, d := range by {
			rows[i].Names = append(rows[i].Names, cmp.Or(total.Value(d), "none"))
		}
	}
	shown := chooseMeasure(measure(p.Measure.Chosen), all[0])
	p.All, p.Rows, p.Unlisted = spendRow{Total: all[0]}, rows[:min(len(rows), maxSpendRows)], int64(max(0, len(rows)-maxSpendRows))
	if p.Chart = barChart(rows, shown); slices.Equal(by, []store.Dimension{store.ByDay}) {
		p.Chart = dayChart(rows, shown)
	}
	return nil
}

func exportSpend(format listing.Format) func(*reposRequest) error {
	return func(req *reposRequest) error {
		scope, by, err := spendQuery(req)
		if err != nil {
			return &problem{http.StatusBadRequest, "That cannot be totalled", err.Error()}
		}
		totals, err := req.store.Sessions.Totals(req.ctx(), scope, by...)
		if err != nil {
			return err
		}
		req.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		req.w.Header().Set("Content-Disposition", `attachment; filename="`+path.Base(req.http.URL.Path)+`"`)
		if spend.Write(req.w, totals, by, format) != nil {
			panic(http.ErrAbortHandler) // so that it does not look complete
		}
		return nil
	}
}
