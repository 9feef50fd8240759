package try

import (
	"errors"
	"testing"

	"github.com/paddock-app/paddock/internal/cli/local"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
	"github.com/paddock-app/paddock/roles"
)

func TestAFailureOfTheStageNamesTheSessionToSave(t *testing.T) {
	t.Parallel()
	db, err := store.Open(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	waiting := record.Waiting{Role: "mender"}
	if err := db.Triggers.Add(t.Context(), waiting); err != nil {
		t.Fatal(err)
	}
	id, err := db.Sessions.Begin(t.Context(), waiting.Slot(), roles.Role{Name: "mender"})
	if err != nil || id == "" {
		t.Fatalf("no session began: %v", err)
	}

	s, stopped := &stage{Stage: &local.Stage{Store: db}, failures: make(chan error, 1)}, errors.New("the service stopped")
	s.fail(stopped)
	if session, err := s.watch(t.Context(), false); session.ID != id || !errors.Is(err, stopped) {
		t.Errorf("got the session %q and %v, want %q and the failure", session.ID, err, id)
	}
}
