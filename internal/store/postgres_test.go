package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/paddock-app/paddock/internal/fake/testenv"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

func TestProcessesMayStartTogetherOnAnEmptyPostgres(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	var starting sync.WaitGroup
	for range 4 {
		starting.Go(func() {
			s, err := Open(t.Context(), "", url)
			if err == nil {
				err = errors.Join(s.Ping(t.Context()), s.Close())
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
}

func TestSessionOutlivesItsConnectionsToPostgres(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	s, err := Open(t.Context(), t.TempDir(), url)
	must(t, err)
	defer s.Close()
	id := ask(t, s, 101, 1, sandbox.None)
	must(t, s.withLease(t.Context(), id, record.Running, func(ctx context.Context, lease *Lease) error {
		for range 3 {
			// It ends its own connection too, so it reports an error.
			_, _ = s.db.ExecContext(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
				WHERE datname = current_database() AND backend_type = 'client backend' ORDER BY pid = pg_backend_pid()`)
			lease.Session.Run.Turns++
			must(t, lease.Save())
		}
		return succeed(ctx, lease)
	}))
	if session, err := s.Sessions.Get(t.Context(), id); err != nil || session.Run.Turns != 3 || session.State != record.Publishing {
		t.Errorf("got %+v, %v", session, err)
	}
}

func TestSuccessorSeesTheLastSaveOfAHolderWhoseLeaseHasEnded(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s, err := Open(ctx, t.TempDir(), testenv.Postgres(t))
	must(t, err)
	defer s.Close()
	late, err := s.claim(ctx, ask(t, s, 101, 1, sandbox.None), record.Running)
	must(t, err)
	lapse(t, late)
	late.Session.Outputs.Status.Intended = true

	var successor *Lease
	overlap(t, s, func(tx *sql.Tx) error { return late.save(ctx, tx) }, func() (err error) {
		successor, err = s.claim(ctx, late.Session.ID, record.Running)
		return err
	})
	if !successor.Session.Outputs.Status.Intended {
		t.Error("the successor would write the comment a second time")
	}
}

func TestNewRoleDoesNotUndoARenameThatIsBeingCommitted(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s, err := Open(ctx, t.TempDir(), testenv.Postgres(t))
	must(t, err)
	defer s.Close()
	lease, err := s.claim(ctx, ask(t, s, 101, 1, sandbox.None), record.Running)
	must(t, err)
	overlap(t, s, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE sessions SET request = replace(request, 'widgets', 'gadgets')`)
		return err
	}, func() error {
		record.Apply(lease.Session, record.RoleChanged{Role: roles.Role{Name: "fix", Prompt: "New."}})
		return lease.SaveRole()
	})
	if got, err := s.Sessions.Get(ctx, lease.Session.ID); err != nil || got.Repo.Name != "gadgets" || got.Role.Prompt != "New." {
		t.Errorf("got the repository %q and the prompt %q, %v", got.Repo.Name, got.Role.Prompt, err)
	}
}

func TestCancelAndPushDoNotBothWin(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s, err := Open(ctx, t.TempDir(), testenv.Postgres(t))
	must(t, err)
	defer s.Close()
	id := ask(t, s, 101, 1, sandbox.None)
	must(t, s.withLease(ctx, id, record.Running, succeed))
	lease, err := s.claim(ctx, id, record.Publishing)
	must(t, err)
	record.Apply(lease.Session, record.Wrote{Step: record.Push, Write: record.Write{Intended: true}})
	cancelled := false
	overlap(t, s, func(tx *sql.Tx) error { return lease.save(ctx, tx) }, func() (err error) {
		cancelled, err = s.Sessions.Cancel(ctx, id, "enough")
		return err
	})
	if cancelled {
		t.Error("the session counts as cancelled, although its push has begun")
	}
}

// overlap commits first only once second has begun, and waits for it.
func overlap(t *testing.T, s *Store, first func(*sql.Tx) error, second func() error) {
	t.Helper()
	done := make(chan error, 1)
	must(t, s.atomically(t.Context(), func(tx *sql.Tx) error {
		must(t, first(tx))
		go func() { done <- second() }()
		for blocked := false; !blocked && len(done) == 0; time.Sleep(5 * time.Millisecond) {
			must(t, s.db.QueryRowContext(t.Context(),
				`SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`).Scan(&blocked))
		}
		return nil
	}))
	must(t, <-done)
}
