package store

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

func TestLedgerGoesOnWithoutItsDatabase(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		database string
		begin    func(t *testing.T, dir, url string) (end func())
	}{
		"SQLite is locked": {"sqlite", func(t *testing.T, dir, _ string) func() {
			return testenv.HoldLock(t, "sqlite", filepath.Join(dir, sqliteName), `PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE`)
		}},
		"Postgres refuses": {"postgres", func(t *testing.T, _, url string) func() { return testenv.CutOffPostgres(t, url) }},
		"Postgres does not answer": {"postgres", func(t *testing.T, _, url string) func() {
			return testenv.HoldLock(t, "pgx", url, `BEGIN; LOCK writes, marks`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, dir, url := t.Context(), t.TempDir(), databases()[c.database](t)
			process := func() RateLimits {
				s, err := Open(ctx, dir, url)
				must(t, err)
				t.Cleanup(func() { s.Close() })
				return s.RateLimits(map[time.Duration]int{time.Hour: 5})
			}
			spend := func(l RateLimits, tries int) (granted int) {
				for range tries {
					wait, err := l.Spend(ctx, 1)
					must(t, err)
					if wait == 0 {
						granted++
					}
				}
				return granted
			}
			quiet := func(l RateLimits, installation int64) bool {
				wait, err := l.QuietFor(ctx, installation)
				must(t, err)
				return wait > time.Minute
			}
			ours, theirs := process(), process()
			must(t, theirs.KeepQuiet(ctx, 2, time.Hour))
			if granted := spend(theirs, 2) + spend(ours, 1); granted != 3 || !quiet(ours, 2) {
				t.Fatalf("before the outage, %d of 3 writes were granted, or the quiet was not shared", granted)
			}

			end := c.begin(t, dir, url)
			if granted := spend(ours, 100); granted != 2 {
				t.Errorf("%d writes were granted, with room for 2", granted)
			}
			must(t, ours.KeepQuiet(ctx, 3, time.Hour))
			if wait, err := ours.UntilRoom(ctx, 1, 1); err != nil || wait < time.Minute {
				t.Errorf("there is room in %v, %v; want about an hour", wait, err)
			}
			if quiet(ours, 1) || !quiet(ours, 2) || !quiet(ours, 3) {
				t.Error("only installations 2 and 3 should be quiet")
			}

			end()
			waiting, stop := context.WithTimeout(ctx, time.Minute)
			defer stop()
			for ours.store.usage.offline() {
				select {
				case <-waiting.Done():
					t.Fatal("the ledger did not go back to its database")
				case <-time.After(10 * time.Millisecond):
				}
			}
			if later := process(); spend(later, 1) != 0 || !quiet(later, 3) {
				t.Error("another process was not told what happened during the outage")
			}
		})
	}
}

func TestUntilRoom(t *testing.T) {
	now := time.Now()
	ago := func(seconds ...int) (times []time.Time) {
		for _, s := range seconds {
			times = append(times, now.Add(-time.Duration(s)*time.Second))
		}
		return times
	}
	limits := writeLimits{time.Minute: 2, time.Hour: 4}
	for name, c := range map[string]struct {
		earlier []time.Time
		writes  int
		want    time.Duration
	}{
		"none yet":              {nil, 1, 0},
		"the last of a minute":  {ago(10), 1, 0},
		"a full minute":         {ago(20, 10), 1, 42 * time.Second},
		"two in a row":          {ago(10), 2, 52 * time.Second},
		"more than ever fit":    {ago(10), 3, 52 * time.Second},
		"a minute that is over": {ago(70, 10), 1, 0},
		"a full hour":           {ago(3000, 2000, 1000, 500), 1, 602 * time.Second},
	} {
		if got := limits.untilRoom(c.earlier, c.writes, now); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
