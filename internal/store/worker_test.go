package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/webhook"
)

func newWorker(tb testing.TB, s *Store, modes ...sandbox.Mode) *Worker {
	tb.Helper()
	w, err := s.NewWorker(tb.Context(), WorkerOptions{Capacity: 1000, Offer: Offer{Modes: modes}, Lease: time.Hour})
	must(tb, err)
	tb.Cleanup(func() { w.Close() })
	return w
}

// expire is the passing of a silent worker's lease.
func expire(t *testing.T, w *Worker) {
	t.Helper()
	for _, statement := range []string{
		`UPDATE workers SET alive_until = 2 WHERE id = $1`, `UPDATE sessions SET held_until = 2 WHERE worker = $1 AND held_until > 0`,
	} {
		_, err := w.store.db.ExecContext(t.Context(), statement, w.store.self.id)
		must(t, err)
	}
}

// ask begins a session in a repository whose hundreds are its installation.
func ask(tb testing.TB, s *Store, repo int64, number int, mode sandbox.Mode) string {
	tb.Helper()
	trigger := testTrigger("a")
	trigger.Installation, trigger.Repo.ID, trigger.Subject.Number = repo/100, repo, number
	waiting := record.Waiting{Trigger: trigger, Role: "fix"}
	slot, err := waiting.Slot(), s.Triggers.Add(tb.Context(), waiting)
	must(tb, err)
	id, err := s.Sessions.Begin(tb.Context(), slot, roles.Role{Name: "fix", Sandbox: roles.Sandbox{Mode: mode}})
	must(tb, err)
	return id
}

// wantTurn checks which session a worker takes next, if any.
func wantTurn(t *testing.T, w *Worker, id, why string) *Lease {
	t.Helper()
	lease, err := w.take(t.Context())
	must(t, err)
	if (lease == nil) != (id == "") || lease != nil && lease.Session.ID != id {
		t.Fatalf("%s: took %+v, want %q", why, lease, id)
	}
	return lease
}

// succeed takes a session to its next state.
func succeed(_ context.Context, lease *Lease) error {
	if lease.Session.State == record.Running {
		record.Apply(lease.Session, record.Released{})
	} else {
		record.Apply(lease.Session, record.Ended{})
	}
	return nil
}

func TestBusyRepositoryStarvesNobody(t *testing.T) {
	for name, oneAtATime := range map[string]bool{"one at a time": true, "side by side": false} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(t *testing.T, s *Store) {
				w := newWorker(t, s, sandbox.None)
				for number, repo := range []int64{101, 101, 101, 101, 102, 102, 201, 201} {
					id := ask(t, s, repo, number+1, sandbox.None)
					_, err := s.db.ExecContext(t.Context(), `UPDATE sessions SET created_at = $1 WHERE id = $2`, number+1, id)
					must(t, err)
				}
				var order []string
				for range 8 {
					lease, err := w.take(t.Context())
					must(t, err)
					order = append(order, fmt.Sprint(lease.Session.Repo.ID, "#", lease.Session.Subject.Number))
					if oneAtATime {
						must(t, lease.use(t.Context(), succeed))
					}
				}
				if diff := cmp.Diff(strings.Fields("101#1 201#7 102#5 201#8 101#2 102#6 101#3 101#4"), order); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}

func TestFloodOfDeliveriesGivesWay(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		accept := func(id string, repo int64) {
			must(t, s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: id, Installation: repo / 100, Repo: webhook.Repo{ID: repo}}))
		}
		// The count starts again each minute, so a flood that straddles two has two bursts.
		for i := range 4 * burst {
			accept(fmt.Sprint(i), 101)
		}
		accept("other", 201)
		var passed int
		must(t, s.db.QueryRowContext(t.Context(),
			`SELECT count(*) FROM river_job WHERE priority > (SELECT priority FROM river_job ORDER BY id DESC LIMIT 1)`).Scan(&passed))
		if passed < 2*burst || passed > 3*burst {
			t.Errorf("the other installation's delivery is ahead of %d of the flood's", passed)
		}
	})
}

func TestWorkerTakesOnlyItsModesUnlessNobodyHasTheMode(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		plain, docker := newWorker(t, open(), sandbox.None), newWorker(t, open(), sandbox.None, sandbox.Container)
		first := ask(t, plain.store, 101, 1, sandbox.Container)
		wantTurn(t, plain, "", "another worker has the mode")
		wantTurn(t, docker, first, "it has the mode")
		wantTurn(t, plain, ask(t, plain.store, 101, 2, sandbox.Box), "nobody has the mode")
		expire(t, docker)
		wantTurn(t, plain, first, "the only worker with the mode has gone")
	})
}

func TestEachSessionGoesToOneWorker(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		workers := []*Worker{newWorker(t, open()), newWorker(t, open()), newWorker(t, open())}
		for number := range 20 {
			ask(t, workers[0].store, 101, number+1, sandbox.None)
		}
		var taken atomic.Int32
		var racers sync.WaitGroup
		for _, w := range workers {
			racers.Go(func() {
				for {
					lease, err := w.take(t.Context())
					if err != nil {
						t.Error(err)
					}
					if lease == nil {
						return
					}
					taken.Add(1)
				}
			})
		}
		racers.Wait()
		if taken.Load() != 20 {
			t.Errorf("20 sessions were taken %d times", taken.Load())
		}
	})
}

func TestUncollectedWorkStaysWithItsWorker(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		first, other := newWorker(t, open()), newWorker(t, open())
		id := ask(t, first.store, 101, 1, sandbox.None)
		stopping, stop := context.WithCancel(t.Context())
		err := wantTurn(t, first, id, "it is new").use(stopping, func(ctx context.Context, lease *Lease) error {
			lease.Session.Run.Outcome, lease.Session.Run.Work.State = roles.Done, record.InWorkspace
			must(t, lease.Save())
			stop()
			return ctx.Err()
		})
		if !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		wantTurn(t, other, "", "the work is on another's disk")

		must(t, first.Close())
		again := open()
		again.dir = first.store.dir
		restarted := newWorker(t, again)
		wantTurn(t, other, "", "its worker has restarted")
		wantTurn(t, restarted, id, "it has the work")
		expire(t, restarted)
		wantTurn(t, other, id, "its worker has gone")
	})
}

func TestReopenedSessionGoesToTheWorkerThatHasItsWorkspace(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		owner, other := newWorker(t, open()), newWorker(t, open())
		s, ctx := other.store, t.Context()
		id := mustBegin(t, s, testTrigger("a"))
		finish(t, s, id, func(lease *Lease) { lease.Session.Run.Work = record.Work{State: record.Unbundled, Error: "no"} })
		must(t, owner.store.Sessions.HasWorkspace(ctx, id))
		later := mustBegin(t, s, testTrigger("b"))
		if err := s.Sessions.Reopen(ctx, id, record.Force); !errors.Is(err, ErrSlotTaken) {
			t.Fatalf("got %v, want ErrSlotTaken", err)
		}
		finish(t, s, later, func(*Lease) {})
		must(t, s.Sessions.Reopen(ctx, id, record.Force))
		wantTurn(t, other, "", "the work is on another's disk")
		if session := wantTurn(t, owner, id, "it has the work").Session; session.Run.Work.State != record.InWorkspace || !session.Outputs.Forced {
			t.Errorf("got %+v", session)
		}
	})
}

func TestPausedModeWaitsForItsWorker(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		both := []sandbox.Mode{sandbox.None, sandbox.Container}
		plain, docker := newWorker(t, open(), sandbox.None), newWorker(t, open(), both...)
		docker.Offer(Offer{Modes: both, Paused: both[1:]})
		id := ask(t, plain.store, 101, 1, sandbox.Container)
		wantTurn(t, docker, "", "its engine is away")
		wantTurn(t, plain, "", "another worker has the mode")
		wantTurn(t, docker, ask(t, plain.store, 101, 2, sandbox.None), "that needs no engine")
		docker.Offer(Offer{Modes: both})
		wantTurn(t, docker, id, "its engine is back")
	})
}

func TestWorkerDoesNotTakeWhatItIsStillRunning(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		w := newWorker(t, s)
		lapse(t, wantTurn(t, w, ask(t, s, 101, 1, sandbox.None), "it is new"))
		wantTurn(t, w, "", "only its heartbeat was held up")
	})
}

func TestLeasesThatLapsedDuringAnOutageGetTimeToBeRenewed(t *testing.T) {
	const lease = 30 * time.Second
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	var c contact
	for _, moment := range []struct {
		now, cutoff int64
		contact     bool
	}{{100, 100, true}, {110, 110, false}, {140, 100, false}, {150, 100, true}, {160, 100, true}, {165, 165, true}} {
		if moment.contact {
			c.made(at(moment.now), lease)
		}
		if got := c.cutoff(at(moment.now), lease).Unix(); got != moment.cutoff {
			t.Errorf("at %d leases that ended before %d count as lapsed, want %d", moment.now, got, moment.cutoff)
		}
	}
}

func TestCopyOfALivingWorkersDirectoryTakesNothingOver(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	start := func(dir string) *Worker {
		s, err := Open(t.Context(), dir, url)
		must(t, err)
		t.Cleanup(func() { s.Close() })
		return newWorker(t, s)
	}
	dir, copied := t.TempDir(), t.TempDir()
	living := start(dir)
	id := ask(t, living.store, 101, 1, sandbox.None)
	lease := wantTurn(t, living, id, "it is new")
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	wantTurn(t, start(copied), "", "its worker is alive")
	must(t, errors.Join(lease.Save(), living.Close()))
	wantTurn(t, start(dir), id, "the lock proves that its worker is dead")
}

func TestClosedWorkerFreesItsDirectoryWhileAProcessIsBeingStarted(t *testing.T) {
	t.Parallel()
	s := openFor(t, t.TempDir(), "")
	first := newWorker(t, s)
	inherited, err := syscall.Dup(int(first.lock.Fd())) // as a child has it until its exec
	must(t, err)
	defer syscall.Close(inherited)
	must(t, first.Close())
	newWorker(t, s)
}

type laterError struct{}

func (laterError) Error() string      { return "later" }
func (laterError) RetryAt() time.Time { return time.Now().Add(time.Hour) }

func TestPostponedRunWaitsUnlessItIsCancelled(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		w := newWorker(t, s)
		id := ask(t, s, 101, 1, sandbox.None)
		err := wantTurn(t, w, id, "it is new").use(t.Context(), func(context.Context, *Lease) error { panic("boom") })
		if !strings.Contains(fmt.Sprint(err), "panic: boom") {
			t.Fatalf("got %v, want the panic", err)
		}
		_ = s.withLease(t.Context(), id, record.Running, func(context.Context, *Lease) error { return laterError{} })
		wantTurn(t, w, "", "it is postponed")
		_, err = s.Sessions.Cancel(t.Context(), id, "enough\x00")
		must(t, err)
		wantTurn(t, w, id, "it is cancelled")
	})
}

// work runs a worker until the test ends.
func work(t *testing.T, w *Worker, handle Handlers) {
	t.Helper()
	var working sync.WaitGroup
	t.Cleanup(working.Wait)
	w.options.Drain = time.Millisecond
	working.Go(func() {
		if err := w.Work(t.Context(), handle); err != nil {
			t.Error(err)
		}
	})
}

func countRunning(t *testing.T, s *Store) (n int) {
	t.Helper()
	must(t, s.db.QueryRowContext(t.Context(), `SELECT count(*) FROM river_job WHERE state = 'running'`).Scan(&n))
	return n
}

func TestJobIsRescuedOnlyOnceItsWorkerHasGone(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		stuck, other := newWorker(t, open()), newWorker(t, open())
		// Postgres has no NUL in text or in jsonb.
		sent := webhook.Event{Delivery: "a\xff", Subject: webhook.Subject{Body: "a\x00b"}}
		got := make(chan webhook.Event, 2)
		work(t, stuck, Handlers{Dispatch: func(ctx context.Context, event webhook.Event) error {
			got <- event
			<-ctx.Done()
			return nil
		}})
		must(t, other.store.Deliveries.Accept(t.Context(), sent))
		if event := <-got; event.Subject != sent.Subject {
			t.Errorf("got %+v", event)
		}
		for range 3 {
			must(t, errors.Join(other.rescue(t.Context()), stuck.rescue(t.Context())))
		}
		if countRunning(t, other.store) != 1 || len(got) != 0 {
			t.Fatal("a job was taken from a living worker")
		}
		expire(t, stuck)
		must(t, other.rescue(t.Context()))
		<-got
	})
}

func TestWorkerOutlastsAnOutageAtItsStart(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	s, err := Open(t.Context(), t.TempDir(), url)
	must(t, err)
	defer s.Close()
	must(t, s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: "a"}))
	// duringOutage returns a context whose first line in the log ends the outage.
	duringOutage := func() context.Context {
		restore := sync.OnceFunc(testenv.CutOffPostgres(t, url))
		return zerolog.New(io.Discard).Hook(zerolog.HookFunc(func(*zerolog.Event, zerolog.Level, string) { restore() })).WithContext(t.Context())
	}
	w, err := s.NewWorker(duringOutage(), WorkerOptions{Capacity: 1, Lease: time.Hour, FirstRetry: 10 * time.Millisecond})
	must(t, err)
	defer w.Close()

	ctx, stop := context.WithCancel(duringOutage())
	defer stop()
	must(t, w.Work(ctx, Handlers{Dispatch: func(context.Context, webhook.Event) error {
		stop()
		return nil
	}}))
	if ctx.Err() == nil {
		t.Error("the worker ended without doing the job")
	}
}

func TestWorkerRescuesItsOwnJobWhoseEndWasNotStored(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		w := newWorker(t, s)
		done := make(chan struct{}, 2)
		work(t, w, Handlers{Dispatch: func(context.Context, webhook.Event) error {
			done <- struct{}{}
			return nil
		}})
		must(t, s.Deliveries.Accept(t.Context(), webhook.Event{Delivery: "a"}))
		<-done
		for countRunning(t, s) > 0 {
			time.Sleep(10 * time.Millisecond)
		}
		_, err := s.db.ExecContext(t.Context(), `UPDATE river_job SET state = 'running', finalized_at = NULL`)
		must(t, err)
		must(t, w.rescue(t.Context()))
		if countRunning(t, s) != 1 {
			t.Fatal("one look was enough")
		}
		must(t, w.rescue(t.Context()))
		<-done
	})
}

func TestPublishingOutlastsItsTries(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		w, ctx := newWorker(t, s), t.Context()
		id := ask(t, s, 101, 1, sandbox.None)
		must(t, wantTurn(t, w, id, "it is new").use(ctx, succeed))
		_, err := s.db.ExecContext(ctx, `UPDATE river_job SET max_attempts = 1`)
		must(t, err)
		var tries atomic.Int32
		work(t, w, Handlers{Publish: func(ctx context.Context, lease *Lease) error {
			if tries.Add(1) == 1 {
				return errors.New("GitHub is away")
			}
			return succeed(ctx, lease)
		}})
		for jobs := 1; jobs > 0; time.Sleep(10 * time.Millisecond) {
			must(t, s.db.QueryRowContext(ctx, `SELECT count(*) FROM river_job WHERE finalized_at IS NULL`).Scan(&jobs))
		}
		if session, err := s.Sessions.Get(ctx, id); err != nil || session.State != record.Finished {
			t.Errorf("no job is left, and the session is %s: %v", session.State, err)
		}
	})
}
