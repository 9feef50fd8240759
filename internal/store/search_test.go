package store

import (
	"slices"
	"testing"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/sandbox"
)

func TestSearchPagesThroughSessionsOfTheSameMoment(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		ask(t, s, 8, 1, sandbox.Claude)
		want := []string{ask(t, s, 7, 1, sandbox.Claude), ask(t, s, 7, 2, sandbox.None), ask(t, s, 7, 3, sandbox.Claude)}
		_, err := s.db.ExecContext(t.Context(), `UPDATE sessions SET created_at = 1`)
		must(t, err)
		search := func(f Filter, limit int) (ids []string) {
			found, err := s.Sessions.Search(t.Context(), f, limit)
			must(t, err)
			for _, session := range found {
				ids = append(ids, session.ID)
			}
			return ids
		}
		first := search(Filter{Repos: []int64{7}}, 2)
		got := slices.Concat(first, search(Filter{Repos: []int64{7}, Before: first[1]}, 2))
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("two pages have %v, want %v", got, want)
		}
		if got := search(Filter{Repos: []int64{7, 8}, Number: 2, Role: "fix", Mode: sandbox.None, State: record.Queued}, 9); !slices.Equal(got, want[1:2]) {
			t.Errorf("every filter gives %v, want %v", got, want[1:2])
		}
		if got := search(Filter{}, 9); got != nil {
			t.Errorf("no repository gives %v", got)
		}
		run, err := s.Sessions.RolesRun(t.Context())
		if must(t, err); len(run) != 2 || !slices.Contains(run, RoleIn{7, "fix"}) {
			t.Errorf("got the roles %v", run)
		}
	})
}

func TestSuccessorIsTheNextSessionInTheSlot(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, s *Store) {
		id := mustBegin(t, s, testTrigger("a"))
		finish(t, s, id, func(*Lease) {})
		_, err := s.db.ExecContext(t.Context(), `UPDATE sessions SET created_at = 1`)
		must(t, err)
		first, err := s.Sessions.Get(t.Context(), id)
		must(t, err)
		wantSuccessor := func(want string) {
			t.Helper()
			if got, err := s.Sessions.Successor(t.Context(), &first); err != nil || got != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
		ask(t, s, 7, 2, sandbox.Claude)
		wantSuccessor("")
		wantSuccessor(mustBegin(t, s, testTrigger("b")))
	})
}
