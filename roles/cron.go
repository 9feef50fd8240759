package roles

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // Every machine must agree on a time, with or without zone files of its own.

	"github.com/netresearch/go-cron"
)

const day = 24 * time.Hour

// calendar is a cron expression. It deals in wall-clock times, which it writes as if they were in UTC.
type calendar struct{ *cron.SpecSchedule }

func parseCron(expression string) (calendar, error) {
	// An interval has no times to agree on, and a zone has a key of its own.
	if strings.HasPrefix(expression, "@every") || strings.Contains(expression, "=") {
		return calendar{}, errors.New("it is not five fields")
	}
	// As in cron, a day need match only one of the two day fields. Eight years may pass between leap days.
	parser := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.StepWildcard).WithMaxSearchYears(9)
	parsed, err := parser.Parse(expression)
	if err != nil {
		return calendar{}, err
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok || spec.Next(time.Unix(0, 0).UTC()).IsZero() {
		return calendar{}, errors.New("it names no day that exists")
	}
	return calendar{spec}, nil
}

// next returns the first moment after a given one at which the clocks of a zone reach one of the times.
func (c calendar) next(after time.Time, zone *time.Location) time.Time {
	for wall := wallClock(after.In(zone)); ; {
		wall = c.Next(wall)
		if moment := firstReached(wall, zone); moment.After(after) {
			return moment
		}
		if wall.IsZero() {
			return wall
		}
	}
}

func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// firstReached returns when a zone's clocks first show a time or, if they skip it, when they do that.
func firstReached(wall time.Time, zone *time.Location) time.Time {
	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), 0, 0, zone)
	start, end := t.ZoneBounds()
	switch shown := wallClock(t); {
	case shown.After(wall):
		return start
	case shown.Before(wall):
		return end
	case start.IsZero():
		return t
	}
	if last := start.Add(-time.Second); !wallClock(last).Before(wall) { // The clocks have gone back over it.
		return last.Add(wall.Sub(wallClock(last)))
	}
	return t
}

// shortestGap returns the least time between two neighbouring times.
func (c calendar) shortestGap() time.Duration {
	// Weekdays and leap years repeat after 28 years.
	from := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	until := from.AddDate(2*28, 0, 0)
	first, gap := c.Next(from.Add(-time.Second)), until.Sub(from)
	// Every day that has times has the same ones.
	last := first
	for t := c.Next(first); t.Truncate(day).Equal(first.Truncate(day)); t = c.Next(t) {
		gap, last = min(gap, t.Sub(last)), t
	}
	span := last.Sub(first)
	for last.Before(until) && gap > day-span {
		first = c.Next(last)
		gap, last = min(gap, first.Sub(last)), first.Add(span)
	}
	return gap
}
