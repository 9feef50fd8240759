package service

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/webhook"
)

func TestARefreshNeverGoesAheadOfWaitingSessions(t *testing.T) {
	for name, hindrance := range map[string]struct {
		stats store.Stats
		err   error
	}{
		"a session is queued":   {stats: store.Stats{Queued: 1}},
		"the service is paused": {stats: store.Stats{Paused: time.Unix(1, 0)}},
		"the store is away":     {err: errors.New("away")},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithTimeout(t.Context(), 3*time.Hour)
			defer stop()
			// It is there for the first hour, and again for an hour after each refresh. Running sessions are none.
			began := time.Now()
			until := began.Add(time.Hour)
			stats := func(context.Context) (store.Stats, error) {
				if time.Now().Before(until) {
					return hindrance.stats, hindrance.err
				}
				return store.Stats{Running: 1}, nil
			}
			p := newPushes()
			p.add(webhook.Event{Installation: 1})
			p.add(webhook.Event{Installation: 2})
			var got []string
			p.serve(ctx, stats, func(int64) []string { return []string{"fix", "review"} }, func(push webhook.Event, role string) {
				got, until = append(got, fmt.Sprint(role, " for push ", push.Installation, " at ", time.Since(began))), time.Now().Add(time.Hour)
			})
			if want := "[fix for push 2 at 1h0m0s review for push 2 at 2h0m0s]"; fmt.Sprint(got) != want {
				t.Errorf("%s: got %v, want %s", name, got, want)
			}
		})
	}
}
