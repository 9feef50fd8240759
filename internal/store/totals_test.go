package store

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

func TestTotals(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		ctx, midnight := t.Context(), time.Date(2026, 11, 30, 0, 0, 0, 0, time.UTC)
		big, small := meter.ModelUsage{Model: "big", InputTokens: 100, CostUSD: 2}, meter.ModelUsage{Model: "small", OutputTokens: 10, CostUSD: 0.5, CostUnknown: true}
		for i, one := range []struct {
			repo    webhook.Repo
			sender  string
			created time.Time
			usage   meter.Usage
			pull    int64
		}{
			{webhook.Repo{ID: 7, Owner: "acme", Name: "old"}, "ann", midnight.Add(-time.Millisecond), meter.Usage{big}, 11},
			{webhook.Repo{ID: 7, Owner: "acme", Name: "new"}, "bob", midnight, meter.Usage{big, small}, 12},
			{webhook.Repo{ID: 8, Owner: "acme", Name: "site"}, "ann", midnight.Add(time.Hour), nil, 0},
		} {
			id := mustBegin(t, s, record.Trigger{Delivery: fmt.Sprint(i), Repo: one.repo, Sender: webhook.Account{Login: one.sender}, Subject: webhook.Subject{Number: i + 1}})
			finish(t, s, id, func(l *Lease) {
				l.Session.Run.Usage, l.Session.Run.Spent, l.Session.Outputs.Pull.ID = one.usage, one.usage.Total().Amount(), one.pull
			})
			_, err := s.db.ExecContext(ctx, `UPDATE sessions SET created_at = $1 WHERE id = $2`, one.created.UnixMilli(), id)
			must(t, err)
		}
		for range 2 {
			must(t, s.Repos.NoteMerge(ctx, 7, 11, "carol"))
		}
		must(t, s.Repos.NoteMerge(ctx, 8, 12, "carol"))

		all := Scope{AllRepos: true}
		check := func() {
			for name, c := range map[string]struct {
				scope Scope
				by    []Dimension
				want  []string
			}{
				"nothing":       {all, nil, []string{"{    } 3 {4.5 210} true 2 1"}},
				"repo":          {all, []Dimension{ByRepo}, []string{"{acme/new    } 2 {4.5 210} true 2 1", "{acme/site    } 1 {0 0} false 0 0"}},
				"model":         {all, []Dimension{ByModel}, []string{"{    } 1 {0 0} false 0 0", "{   big } 2 {4 200} false 2 1", "{   small } 1 {0.5 10} true 1 0"}},
				"sender, role":  {Scope{Repos: []int64{7}}, []Dimension{BySender, ByRole}, []string{"{ fix ann  } 1 {2 100} false 1 1", "{ fix bob  } 1 {2.5 110} true 1 0"}},
				"until":         {Scope{AllRepos: true, Until: midnight.Add(-time.Nanosecond)}, []Dimension{ByDay}, []string{"{    2026-11-29} 1 {2 100} false 1 1"}},
				"both ends":     {Scope{AllRepos: true, Since: midnight, Until: midnight}, []Dimension{ByDay}, []string{"{    2026-11-30} 1 {2.5 110} true 1 0"}},
				"no repository": {Scope{}, nil, nil},
			} {
				totals, err := s.Sessions.Totals(ctx, c.scope, c.by...)
				must(t, err)
				var got []string
				for _, sum := range totals {
					got = append(got, fmt.Sprint(sum.Group, sum.Sessions, sum.Spending, sum.CostUnknown, sum.PullsOpened, sum.PullsMerged))
				}
				if diff := cmp.Diff(c.want, got); diff != "" {
					t.Errorf("%s (-want +got):\n%s", name, diff)
				}
			}
		}
		check()
		_, err := s.db.ExecContext(ctx, `DELETE FROM bills`) // Earlier releases kept none.
		must(t, err)
		check()
	})
}

func TestHistoryHasEachSessionOnceAcrossPages(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		const sessions = 2*historyPage + 1
		fill(t, s, sessions, 1)
		_, err := s.db.ExecContext(t.Context(), `UPDATE sessions SET created_at = 1 + created_at / 300`)
		must(t, err)
		seen, count := map[string]bool{}, 0
		for past, err := range s.Sessions.History(t.Context(), Scope{Repos: []int64{0}}) {
			must(t, err)
			seen[past.ID], count = true, count+1
		}
		if len(seen) != sessions || count != sessions {
			t.Errorf("got %d sessions in %d rows, want %d", len(seen), count, sessions)
		}
	})
}
