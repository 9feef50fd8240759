package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
	"github.com/paddock-app/paddock/webhook"
)

// race calls do from several goroutines in each of two processes, and counts the calls that report true.
func race(t *testing.T, open func() *Store, do func(s *Store, i int) (bool, error)) int {
	t.Helper()
	stores := []*Store{open(), open()}
	var won atomic.Int32
	var racers sync.WaitGroup
	for i := range 16 {
		racers.Go(func() {
			if ok, err := do(stores[i%2], i); err != nil {
				t.Error(err)
			} else if ok {
				won.Add(1)
			}
		})
	}
	racers.Wait()
	return int(won.Load())
}

func TestLimitsHoldAcrossProcesses(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		ctx, limits := t.Context(), map[time.Duration]int{time.Hour: 5, time.Millisecond: 100}
		writes := race(t, open, func(s *Store, _ int) (bool, error) {
			wait, err := s.RateLimits(limits).spendStored(ctx, 1) // Spend would leave a slow queue of writers, and count alone.
			return wait == 0, err
		})
		sessions := race(t, open, func(s *Store, i int) (bool, error) {
			id, err := begin(ctx, s, testTrigger(fmt.Sprint(i)))
			return id != "", err
		})
		chores := race(t, open, func(s *Store, _ int) (bool, error) { return s.Due(ctx, "chore", time.Hour) })
		race(t, open, func(s *Store, i int) (bool, error) {
			return true, s.Deliveries.Accept(ctx, webhook.Event{Delivery: fmt.Sprint(i / 4)})
		})
		s := open()
		if diff := cmp.Diff([]int{5, 1, 1, 4}, []int{writes, sessions, chores, countJobs(t, s, "dispatch")}); diff != "" {
			t.Errorf("writes, sessions, chores and deliveries: %s", diff)
		}

		must(t, errors.Join(s.RateLimits(nil).KeepQuiet(ctx, 1, time.Hour), s.RateLimits(nil).KeepQuiet(ctx, 1, time.Second)))
		awaitLedger(t, s)
		for installation, limited := range map[int64]bool{1: true, 2: false} {
			ledger := open().RateLimits(limits)
			quiet, quietErr := ledger.QuietFor(ctx, installation)
			full, err := ledger.UntilRoom(ctx, installation, 1)
			must(t, errors.Join(quietErr, err))
			if quiet > 30*time.Minute != limited || full > 30*time.Minute != limited {
				t.Errorf("installation %d is quiet for %v and full for %v", installation, quiet, full)
			}
		}
	})
}

func TestReservationsHoldAcrossProcessesUntilTheRunEnds(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		share, winners := record.Spending{CostUSD: 0.25, Tokens: 10}, make(chan *Lease, 17)
		reserve := func(s *Store, i int) (won bool, err error) {
			lease, err := s.claim(t.Context(), ask(t, s, 101, i+1, sandbox.None), record.Running)
			if err != nil {
				return false, err
			}
			if _, err := s.db.ExecContext(t.Context(), `UPDATE sessions SET ready_at = 1 WHERE id = $1`, lease.Session.ID); err != nil {
				return false, err
			}
			err = lease.Reserve(t.Context(), []Account{{RepoID: 101}}, func(b []Balance) record.Spending {
				if won = b[0].Reserved.CostUSD < 0.75 && b[0].Reserved.Tokens < 30; !won {
					return record.Spending{}
				}
				winners <- lease
				return share
			})
			return won, err
		}
		if won := race(t, open, reserve); won != 3 {
			t.Fatalf("%d sessions got one of 3 shares", won)
		}
		ended := <-winners
		ended.Session.Run.Outcome = roles.Done
		must(t, ended.Save())
		if won, err := reserve(open(), 16); err != nil || !won {
			t.Errorf("the share of a run that has ended is still set aside: %v", err)
		}
	})
}

func TestOnlyASessionThatIsHeldKeepsItsReservation(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		w, other := newWorker(t, open()), newWorker(t, open())
		reserve := func(lease *Lease, tokens int64) (others int64) {
			must(t, lease.Reserve(t.Context(), []Account{{}}, func(b []Balance) record.Spending {
				others = b[0].Reserved.Tokens
				return record.Spending{Tokens: tokens}
			}))
			return others
		}
		postponed := wantTurn(t, w, ask(t, w.store, 101, 1, sandbox.None), "it is new")
		orphan := wantTurn(t, w, ask(t, w.store, 101, 2, sandbox.None), "it is new")
		watcher := wantTurn(t, other, ask(t, w.store, 201, 1, sandbox.None), "it is new")
		reserve(postponed, 1)
		reserve(orphan, 10)
		seen := []int64{reserve(watcher, 0)}
		_ = postponed.use(t.Context(), func(context.Context, *Lease) error { return laterError{} })
		seen = append(seen, reserve(watcher, 0))
		expire(t, w)
		if diff := cmp.Diff([]int64{11, 10, 0}, append(seen, reserve(watcher, 0))); diff != "" {
			t.Errorf("set aside at first, after a postponement and after a worker's death: %s", diff)
		}
	})
}

func TestMailboxIsBoundedAcrossProcesses(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		s := open()
		sender, err := s.claim(t.Context(), ask(t, s, 101, 99, sandbox.None), record.Running)
		must(t, err)
		for i := range maxUnread - 3 {
			must(t, sender.SendMail(t.Context(), "review", ReachRepository, fmt.Sprint(i), "a\x00b"))
		}
		sent := race(t, open, func(s *Store, i int) (bool, error) {
			lease, err := s.claim(t.Context(), ask(t, s, 101, i+1, sandbox.None), record.Running)
			if err == nil {
				err = lease.SendMail(t.Context(), "review", ReachRepository, "last", "")
			}
			if errors.Is(err, ErrMailboxFull) {
				return false, nil
			}
			return true, err
		})
		if sent != 3 {
			t.Errorf("%d messages went into the last 3 places", sent)
		}
	})
}
