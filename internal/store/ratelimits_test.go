package store

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// awaitLedger returns once the database has what was counted while it was away, or only slow to commit.
func awaitLedger(t *testing.T, s *Store) {
	t.Helper()
	eventually(t, "the ledger to go back to its database", func() bool { return !s.usage.offline() })
}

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
			awaitLedger(t, theirs.store)
			for _, l := range []RateLimits{theirs, theirs, ours} {
				if wait, err := l.spendStored(ctx, 1); wait != 0 || err != nil {
					t.Fatalf("before the outage, a write must wait %v: %v", wait, err)
				}
			}
			if !quiet(ours, 2) {
				t.Fatal("before the outage, the quiet was not shared")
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
			awaitLedger(t, ours.store)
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
