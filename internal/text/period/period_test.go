package period

import (
	"strings"
	"testing"
	"time"
)

func TestParse(t *testing.T) {
	now := time.Date(2026, 3, 2, 1, 0, 0, 0, time.FixedZone("", 9*3600)) // It is still 1 March, UTC.
	for typed, want := range map[string]string{
		"2026-11-30":                "2026-11-30 00:00:00 to 2026-11-30 23:59:59",
		" 2026/1/5\r\n":             "2026-01-05 00:00:00 to 2026-01-05 23:59:59",
		"2024-02":                   "2024-02-01 00:00:00 to 2024-02-29 23:59:59",
		"2026":                      "2026-01-01 00:00:00 to 2026-12-31 23:59:59",
		"Today":                     "2026-03-01 00:00:00 to 2026-03-01 23:59:59",
		"yesterday":                 "2026-02-28 00:00:00 to 2026-02-28 23:59:59",
		"2d":                        "2026-02-27 16:00:00 to 2026-02-27 16:00:00",
		"12h":                       "2026-03-01 04:00:00 to 2026-03-01 04:00:00",
		"2026-11-30T17:00:00+01:00": "2026-11-30 16:00:00 to 2026-11-30 16:00:00",
		"2026-11-30t17:00:01.25z":   "2026-11-30 17:00:01 to 2026-11-30 17:00:01",
		"2026-11-30 17:00":          "2026-11-30 17:00:00 to 2026-11-30 17:00:00",
		"2026-11-30 17:00 UTC":      "2026-11-30 17:00:00 to 2026-11-30 17:00:00",
		"2026-11-30 17:00:00 -0500": "2026-11-30 22:00:00 to 2026-11-30 22:00:00",
	} {
		first, last, err := Parse(typed, typed, now)
		if got := first.UTC().Format(time.DateTime) + " to " + last.UTC().Format(time.DateTime); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", typed, got, err, want)
		}
	}
	for _, typed := range []string{"2026-02-30", "2026-13", "01/02/2026", "last week", "-3d", "1767225600", " ", "2026-11-30 17:00 CET"} {
		if _, _, err := Parse("", typed, now); err == nil || !strings.Contains(err.Error(), "is not a date; write it like") {
			t.Errorf("%q: got %v", typed, err)
		}
	}
	if _, _, err := Parse("2026-12", "2026-11", now); err == nil || !strings.Contains(err.Error(), "later than until") {
		t.Errorf("ends in the wrong order: got %v", err)
	}
}
