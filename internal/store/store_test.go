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

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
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

func testTrigger(delivery string) record.Trigger {
	return record.Trigger{Delivery: delivery, Repo: webhook.Repo{ID: 7, Owner: "acme", Name: "widgets"}, Subject: webhook.Subject{Number: 1}}
}

// begin adds a trigger, and returns the session that it began, if any.
func begin(ctx context.Context, s *Store, trigger record.Trigger) (string, error) {
	role := roles.Role{Name: "fix", Sandbox: roles.Sandbox{Mode: sandbox.Claude}}
	waiting := record.Waiting{Trigger: trigger, Role: role.Name}
	slot, err := waiting.Slot(), s.Triggers.Add(ctx, waiting)
	if err != nil {
		return "", err
	}
	return s.Sessions.Begin(ctx, slot, role)
}

func mustBegin(t *testing.T, s *Store, trigger record.Trigger) string {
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

func finish(t *testing.T, s *Store, id string, change func(*Lease)) {
	t.Helper()
	must(t, s.withLease(t.Context(), id, record.Running, succeed))
	must(t, s.withLease(t.Context(), id, record.Publishing, func(ctx context.Context, lease *Lease) error {
		change(lease)
		return succeed(ctx, lease)
	}))
}

// lapse is the passing of a lease that is not renewed.
func lapse(t *testing.T, lease *Lease) {
	t.Helper()
	_, err := lease.store.db.ExecContext(t.Context(), `UPDATE sessions SET held_until = 2 WHERE id = $1`, lease.id)
	must(t, err)
}

func TestDeliveryIsAcceptedOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		var senders sync.WaitGroup
		for i := range 20 {
			senders.Go(func() {
				if err := s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: strconv.Itoa(i % 2)}); err != nil {
					t.Error(err)
				}
			})
		}
		senders.Wait()
		if got := countJobs(t, s, "dispatch"); got != 2 {
			t.Errorf("%d jobs for 2 deliveries", got)
		}
		must(t, s.Close())
		if s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: "late"}) == nil || s.Ping(t.Context()) == nil {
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
		active, err := s.Sessions.Active(t.Context(), 7, 1)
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
		older.Chain, older.Feedback = first, []record.Feedback{{Text: "mend it"}}
		if mustBegin(t, s, newer)+mustBegin(t, s, older) != "" {
			t.Fatal("a session began in a slot that was taken")
		}
		finish(t, s, first, func(*Lease) {})
		if got := countJobs(t, s, "follow_up"); got != 1 {
			t.Errorf("%d follow-up jobs, want 1", got)
		}

		second, err := s.Sessions.Get(t.Context(), mustBegin(t, s, testTrigger("a")))
		must(t, err)
		want := older
		want.Labels, want.Subject, want.Chain = newer.Labels, newer.Subject, ""
		if diff := cmp.Diff(want, second.Trigger); diff != "" {
			t.Error(diff)
		}
	})
}

func TestStopWithdrawsOnlyTheMessagesThatCameBeforeIt(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		id := mustBegin(t, s, testTrigger("label"))
		session, err := s.Sessions.Get(ctx, id)
		must(t, err)
		for _, waiting := range []record.Waiting{
			session.Tell("before", session.Sender, webhook.Comment{Body: "In blue."}),
			session.Rerun("afresh", session.Sender),
			session.Tell("after", session.Sender, webhook.Comment{Body: "Continue."}),
		} {
			must(t, s.Triggers.Add(ctx, waiting))
			if waiting.Delivery != "before" { // The second press changes nothing.
				_, err = s.Sessions.Stop(ctx, id, "enough")
				must(t, err)
			}
		}
		for delivery, want := range map[string]bool{"before": false, "afresh": true, "after": true} {
			if fate, err := s.Triggers.Fate(ctx, session.Slot(), delivery); err != nil || fate.Waiting != want {
				t.Errorf("%s: got %+v and %v, want it to wait: %t", delivery, fate, err, want)
			}
		}
	})
}

func TestReplacedWorkerCanWriteNothing(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		id := mustBegin(t, s, testTrigger("a"))
		stalled, err := s.claim(t.Context(), id, record.Running)
		must(t, err)
		stream, err := stalled.Create(record.BundleStream)
		must(t, err)
		if _, err := s.claim(t.Context(), id, record.Running); !errors.Is(err, errLeased) {
			t.Fatalf("got %v, want the session to be held", err)
		}

		lapse(t, stalled)
		successor, err := s.claim(t.Context(), id, record.Running)
		must(t, err)
		must(t, successor.Save())
		_, _ = stream.Write([]byte("stale"))
		for what, err := range map[string]error{
			"save": stalled.Save(), "stream": stream.Close(), "heartbeat": stalled.keepAlive(t.Context(), func(error) {}),
		} {
			if !errors.Is(err, ErrLeaseLost) {
				t.Errorf("%s: got %v, want ErrLeaseLost", what, err)
			}
		}
	})
}

func TestStreamIsStoredWhole(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		lease, err := s.claim(t.Context(), mustBegin(t, s, testTrigger("a")), record.Running)
		must(t, err)
		for _, want := range [][]byte{bytes.Repeat([]byte("\x00\xffé"), chunkSize), []byte("a shorter one")} {
			stream, err := lease.Create(record.BundleStream)
			must(t, err)
			_, err = stream.Write(want)
			must(t, errors.Join(err, stream.Close()))
			got, err := io.ReadAll(s.Streams.Read(t.Context(), lease.Session.ID, record.BundleStream))
			must(t, err)
			if !bytes.Equal(got, want) {
				t.Errorf("read %d bytes, which are not the %d written", len(got), len(want))
			}
		}
	})
}

func TestASessionIsChargedToEachDayOnWhichItSpends(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		lease, err := s.claim(t.Context(), ask(t, s, 8, 1, sandbox.None), record.Running)
		must(t, err)
		lease.Session.Run.Spent = record.Spending{CostUSD: 1, Tokens: 100}
		must(t, lease.Save())
		_, err = s.db.ExecContext(t.Context(), `UPDATE spending SET day = day - 3 * 86400000`)
		must(t, err)
		lease.Session.Run.Spent = record.Spending{CostUSD: 1.25, Tokens: 110}
		must(t, lease.Save())
		lease.Session.Run.Charged.CostUSD = 0.5
		accounts := []Account{{Since: time.Now().AddDate(0, 0, -2)}, {Since: time.Now().AddDate(0, 0, -9)}}
		must(t, lease.Reserve(t.Context(), accounts, func(got []Balance) record.Spending {
			if diff := cmp.Diff([]Balance{{Spent: record.Spending{CostUSD: 0.75, Tokens: 10}}, {Spent: record.Spending{CostUSD: 1.75, Tokens: 110}}}, got); diff != "" {
				t.Error(diff)
			}
			return record.Spending{}
		}))
	})
}

func TestPullRequestCountsTowardsItsIssue(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		spend := func(lease *Lease) {
			lease.Session.Run.Started, lease.Session.Run.Spent = time.Now(), record.Spending{CostUSD: 0.25, Tokens: 100}
		}
		opener := mustBegin(t, s, testTrigger("a"))
		finish(t, s, opener, func(lease *Lease) {
			spend(lease)
			lease.Session.Outputs.Pull.ID = 2
		})
		for _, number := range []int{2, 3} {
			trigger := testTrigger("b")
			trigger.Subject.Number = number
			finish(t, s, mustBegin(t, s, trigger), spend)
		}
		lease, err := s.claim(t.Context(), ask(t, s, 8, 1, sandbox.None), record.Running)
		must(t, err)
		earlier, later := time.Now().AddDate(0, 0, -2), time.Now().AddDate(0, 0, 1)
		accounts := []Account{{RepoID: 7, Issue: 1}, {Since: earlier}, {Since: later}, {RepoID: 8, Since: earlier}}
		must(t, lease.Reserve(t.Context(), accounts, func(got []Balance) record.Spending {
			if diff := cmp.Diff([]Balance{{Spent: record.Spending{CostUSD: 0.5, Tokens: 200}}, {Spent: record.Spending{CostUSD: 0.75, Tokens: 300}}, {}, {}}, got); diff != "" {
				t.Error(diff)
			}
			return record.Spending{}
		}))
		if found, err := s.Sessions.Opener(t.Context(), 7, 2); err != nil || found.ID != opener {
			t.Errorf("got the opener %q, %v", found.ID, err)
		}
	})
}

func TestStreamTakesWritesWhileTheStoreIsAway(t *testing.T) {
	t.Parallel()
	back := make(chan struct{})
	var stored bytes.Buffer
	w := &chunkWriter{insert: func(_ int64, data []byte) error {
		<-back
		stored.Write(data)
		return nil
	}}
	w.changed = sync.NewCond(&w.mu)
	line := bytes.Repeat([]byte("x"), 1<<10)
	for range maxBacklog / len(line) {
		_, err := w.Write(line)
		must(t, err)
	}
	close(back)
	if must(t, w.Close()); stored.Len() != maxBacklog {
		t.Errorf("%d bytes of %d were stored", stored.Len(), maxBacklog)
	}
}

func TestRerunThatIsAskedForTwiceRunsOnce(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		rerun := func(delivery string) record.Trigger {
			trigger := testTrigger(delivery)
			trigger.RerunOf = "first"
			return trigger
		}
		second := mustBegin(t, s, rerun("a"))
		mustBegin(t, s, rerun("b"))
		finish(t, s, second, func(*Lease) {})
		if countJobs(t, s, "follow_up") != 0 || mustBegin(t, s, rerun("c")) == "" {
			t.Error("want one session for the presses that overlap, and another for a later one")
		}
	})
}
