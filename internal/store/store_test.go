package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/testenv"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/webhook"
)

// databases has a function for each kind, which returns the URL of an empty one.
func databases() map[string]func(testing.TB) string {
	return map[string]func(testing.TB) string{"sqlite": func(testing.TB) string { return "" }, "postgres": testenv.Postgres}
}

// onEachDatabase runs test on an empty SQLite database and an empty Postgres one.
func onEachDatabase(t *testing.T, test func(t *testing.T, s *Store)) {
	t.Helper()
	onEachPlace(t, func(t *testing.T, open func() *Store) { test(t, open()) })
}

// onEachPlace is for tests of several processes: each call of open is one, with its own data directory.
func onEachPlace(t *testing.T, test func(t *testing.T, open func() *Store)) {
	t.Helper()
	t.Parallel()
	for name, locate := range databases() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, url := t.TempDir(), locate(t)
			test(t, func() *Store {
				s, err := Open(t.Context(), dir, url)
				must(t, err)
				t.Cleanup(func() { s.Close() })
				s.dir = t.TempDir()
				return s
			})
		})
	}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func testTrigger(delivery string) Trigger {
	return Trigger{Delivery: delivery, Repo: webhook.Repo{ID: 7, Owner: "acme", Name: "widgets"}, Subject: webhook.Subject{Number: 1}}
}

// begin adds a trigger, and returns the session that it began, if any.
func begin(ctx context.Context, s *Store, trigger Trigger) (string, error) {
	role := roles.Role{Name: "fix", Sandbox: roles.Sandbox{Mode: sandbox.Claude}}
	slot, err := s.AddTrigger(ctx, role.Name, trigger)
	if err != nil {
		return "", err
	}
	return s.Begin(ctx, slot, role)
}

func mustBegin(t *testing.T, s *Store, trigger Trigger) string {
	t.Helper()
	id, err := begin(t.Context(), s, trigger)
	must(t, err)
	return id
}

func countJobs(t *testing.T, s *Store, kind string) (n int) {
	t.Helper()
	must(t, s.db.QueryRowContext(t.Context(), `SELECT count(*) FROM river_job WHERE kind = $1`, kind).Scan(&n))
	return n
}

func finish(t *testing.T, s *Store, id string, change func(*Hold)) {
	t.Helper()
	must(t, s.withHold(t.Context(), id, Running, func(context.Context, *Hold) error { return nil }))
	must(t, s.withHold(t.Context(), id, Publishing, func(_ context.Context, hold *Hold) error {
		change(hold)
		return nil
	}))
}

func TestDeliveryIsAcceptedOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		var senders sync.WaitGroup
		for i := range 20 {
			senders.Go(func() {
				if err := s.Accept(t.Context(), webhook.Event{Delivery: strconv.Itoa(i % 2)}); err != nil {
					t.Error(err)
				}
			})
		}
		senders.Wait()
		if got := countJobs(t, s, "dispatch"); got != 2 {
			t.Errorf("%d jobs for 2 deliveries", got)
		}
		must(t, s.Close())
		if s.Accept(t.Context(), webhook.Event{Delivery: "late"}) == nil || s.Ping(t.Context()) == nil {
			t.Error("a closed store acknowledged a write")
		}
	})
}

func TestSlotHoldsOneSessionHoweverManyRace(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		var racers sync.WaitGroup
		for i := range 10 {
			racers.Go(func() {
				if _, err := begin(t.Context(), s, testTrigger(strconv.Itoa(i))); err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		active, err := s.Active(t.Context(), 7, 1)
		must(t, err)
		if len(active) != 1 || countJobs(t, s, "announce") != 1 {
			t.Errorf("%d sessions and %d jobs, want one of each", len(active), countJobs(t, s, "announce"))
		}
	})
}

func TestWaitingTriggersMergeIntoTheFollowUp(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		first := mustBegin(t, s, testTrigger("a"))
		newer, older := testTrigger("b"), testTrigger("c")
		newer.Labels, newer.Subject.Title, newer.Subject.AsOf = []string{"fix"}, "newer", time.Unix(200, 0).UTC()
		older.Labels, older.Subject.Title, older.Subject.AsOf = []string{"FIX"}, "older", time.Unix(100, 0).UTC()
		older.Chain, older.Feedback = first, []Feedback{{Text: "mend it"}}
		if mustBegin(t, s, newer)+mustBegin(t, s, older) != "" {
			t.Fatal("a session began in a slot that was taken")
		}
		finish(t, s, first, func(*Hold) {})
		if got := countJobs(t, s, "follow_up"); got != 1 {
			t.Errorf("%d follow-up jobs, want 1", got)
		}

		second, err := s.Session(t.Context(), mustBegin(t, s, testTrigger("a")))
		must(t, err)
		want := older
		want.Labels, want.Subject, want.Chain = newer.Labels, newer.Subject, ""
		if diff := cmp.Diff(want, second.Trigger); diff != "" {
			t.Error(diff)
		}
	})
}

func TestReplacedWorkerCanWriteNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		id := mustBegin(t, s, testTrigger("a"))
		stalled, err := s.claim(t.Context(), id, Running)
		must(t, err)
		stream, err := stalled.Create(t.Context(), Bundle)
		must(t, err)
		if _, err := s.claim(t.Context(), id, Running); !errors.Is(err, heldError{}) {
			t.Fatalf("got %v, want the session to be held", err)
		}

		must(t, stalled.holdUntil(t.Context(), 0))
		successor, err := s.claim(t.Context(), id, Running)
		must(t, err)
		must(t, successor.Save(t.Context()))
		_, _ = stream.Write([]byte("stale"))
		for what, err := range map[string]error{
			"save": stalled.Save(t.Context()), "stream": stream.Close(), "heartbeat": stalled.keepAlive(t.Context()),
		} {
			if !errors.Is(err, ErrHoldLost) {
				t.Errorf("%s: got %v, want ErrHoldLost", what, err)
			}
		}
	})
}

func TestStreamIsStoredWhole(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		hold, err := s.claim(t.Context(), mustBegin(t, s, testTrigger("a")), Running)
		must(t, err)
		for _, want := range [][]byte{bytes.Repeat([]byte("\x00\xffé"), chunkSize), []byte("a shorter one")} {
			stream, err := hold.Create(t.Context(), Bundle)
			must(t, err)
			_, err = stream.Write(want)
			must(t, errors.Join(err, stream.Close()))
			got, err := io.ReadAll(s.Read(t.Context(), hold.ID, Bundle))
			must(t, err)
			if !bytes.Equal(got, want) {
				t.Errorf("read %d bytes, which are not the %d written", len(got), len(want))
			}
		}
	})
}

func TestPullRequestCountsTowardsItsIssue(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		spend := func(hold *Hold) { hold.Run.Started, hold.Run.Spent = time.Now(), Spending{CostUSD: 0.25, Tokens: 100} }
		opener := mustBegin(t, s, testTrigger("a"))
		finish(t, s, opener, func(hold *Hold) {
			spend(hold)
			hold.Outputs.Pull.ID = 2
		})
		for _, number := range []int{2, 3} {
			trigger := testTrigger("b")
			trigger.Subject.Number = number
			finish(t, s, mustBegin(t, s, trigger), spend)
		}
		hold, err := s.claim(t.Context(), ask(t, s, 8, 1, sandbox.None), Running)
		must(t, err)
		earlier, later := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		accounts := []Account{{RepoID: 7, Issue: 1}, {Since: earlier}, {Since: later}, {RepoID: 8, Since: earlier}}
		must(t, hold.Reserve(t.Context(), accounts, func(got []Balance) Spending {
			if diff := cmp.Diff([]Balance{{Spent: Spending{0.5, 200}}, {Spent: Spending{0.75, 300}}, {}, {}}, got); diff != "" {
				t.Error(diff)
			}
			return Spending{}
		}))
		if found, err := s.Opener(t.Context(), 7, 2); err != nil || found.ID != opener {
			t.Errorf("got the opener %q, %v", found.ID, err)
		}
	})
}
