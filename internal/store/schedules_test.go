package store

import (
	"testing"
	"time"

	"github.com/paddock-app/paddock/roles"
)

func TestEachTimeOfAScheduleIsTakenOnce(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		s, ctx, start := open(), t.Context(), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		hour := func(n int) time.Time { return start.Add(time.Duration(n) * time.Hour) }
		set := func(cron string, now time.Time) {
			must(t, s.Schedules.Replace(ctx, 1, 7, []roles.Role{{Name: "tidy", Schedule: roles.Schedule{Cron: cron}}}, now))
		}
		want := func(why string, now, due time.Time) Schedule {
			t.Helper()
			taken, found, err := s.Schedules.Take(ctx, now, time.Hour)
			must(t, err)
			if found == due.IsZero() || found && !taken.Due.Equal(due) {
				t.Fatalf("%s: got %+v, want one due at %v", why, taken, due)
			}
			return taken
		}
		set("0 3 * * *", start)
		want("before its time", hour(2), time.Time{})
		set("0 3 * * *", hour(100)) // as at a start after downtime
		won := race(t, open, func(s *Store, _ int) (bool, error) {
			_, found, err := s.Schedules.Take(ctx, hour(100), time.Hour)
			return found, err
		})
		if won != 1 {
			t.Fatalf("%d workers took it", won)
		}
		must(t, s.Schedules.Advance(ctx, want("after that worker died", hour(101), hour(3)), hour(123)))
		want("once it has run", hour(122), time.Time{})

		taken := want("the next time", hour(123), hour(123))
		must(t, s.Schedules.SetIssue(ctx, taken, 5))
		set("0 9 * * *", hour(123))
		must(t, s.Schedules.Advance(ctx, taken, hour(147)))
		want("changed during a run", hour(129), hour(129))

		must(t, s.Schedules.Replace(ctx, 1, 7, nil, hour(130)))
		want("removed", hour(200), time.Time{})
		set("0 9 * * *", hour(204))
		if back := want("put back", hour(225), hour(225)); back.Issue != 5 {
			t.Errorf("it has the issue %d, want 5", back.Issue)
		}
	})
}

func TestRunsThatFoundNothingLeaveTheIssuesBudget(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		ctx, schedule := t.Context(), Schedule{RepoID: 7, Role: "tidy"}
		must(t, s.Schedules.Replace(ctx, 1, 7, []roles.Role{{Name: "tidy", Schedule: roles.Schedule{Cron: "@daily"}}}, s.Now()))
		must(t, s.Schedules.SetIssue(ctx, schedule, 1))
		mustBegin(t, s, testTrigger("first"))
		_, err := s.db.ExecContext(ctx, `UPDATE sessions SET tokens = 9, created_at = created_at - 1000`)
		must(t, err)
		for _, want := range []int{9, 0} {
			var balance Balance
			must(t, balance.read(ctx, s.db, Account{RepoID: 7, Issue: 1}, s.Now()))
			if int(balance.Spent.Tokens) != want {
				t.Errorf("the issue has spent %d tokens, want %d", balance.Spent.Tokens, want)
			}
			must(t, s.Schedules.RenewBudget(ctx, schedule))
		}
	})
}
