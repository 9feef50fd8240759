// Package period reads the dates that people type to bound a report.
package period

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Parse returns the first moment that since names, and the last that until does. So both ends are included,
// and the same day or month for both is the whole of it. Times are UTC unless they have an offset. An empty
// end is zero.
func Parse(since, until string, now time.Time) (first, last time.Time, err error) {
	if first, _, err = span(since, now); err != nil {
		return first, last, fmt.Errorf("since: %w", err)
	}
	if _, last, err = span(until, now); err != nil {
		return first, last, fmt.Errorf("until: %w", err)
	}
	if !first.IsZero() && !last.IsZero() && last.Before(first) {
		err = fmt.Errorf("since (%s) is later than until (%s); swap them", first.Format(time.RFC3339), last.Format(time.RFC3339))
	}
	return first, last, err
}

// span returns the first and the last moment of what typed names.
func span(typed string, now time.Time) (first, last time.Time, err error) {
	if typed == "" {
		return first, last, nil
	}
	text := strings.ToUpper(strings.Join(strings.Fields(typed), " "))
	switch text {
	case "TODAY":
		text = now.UTC().Format(time.DateOnly)
	case "YESTERDAY":
		text = now.UTC().Add(-day).Format(time.DateOnly)
	}
	for suffix, unit := range map[string]time.Duration{"D": day, "H": time.Hour} {
		digits, found := strings.CutSuffix(text, suffix)
		if n, err := strconv.ParseUint(digits, 10, 16); found && err == nil {
			then := now.Add(-time.Duration(n) * unit)
			return then, then, nil
		}
	}
	text = strings.ReplaceAll(text, "/", "-")
	for _, form := range []struct {
		layout              string
		years, months, days int
	}{{"2006-1-2", 0, 0, 1}, {"2006-1", 0, 1, 0}, {"2006", 1, 0, 0}} {
		if first, err := time.Parse(form.layout, text); err == nil {
			return first, first.AddDate(form.years, form.months, form.days).Add(-time.Nanosecond), nil
		}
	}
	text = strings.ReplaceAll(strings.Replace(strings.Replace(text, "UTC", "Z", 1), "T", " ", 1), " Z", "Z")
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", " Z07:00", " Z0700", ""} {
			if moment, err := time.Parse("2006-1-2 "+clock+zone, text); err == nil {
				return moment, moment, nil
			}
		}
	}
	return first, last, fmt.Errorf("%.60q is not a date; write it like 2026-11-30, 2026-11, 2026-11-30T17:00:00+01:00 or 30d", typed)
}
