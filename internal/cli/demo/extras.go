package demo

import (
	"context"
	_ "embed" // for the script
	"errors"
)

const scribeLabel = "paddock:document"

//go:embed scribe.sh
var scribeScript string

// startExtras gives the session pages what the story leaves them without: work that waits for approval, and
// a session that runs for some minutes.
func (s *stage) startExtras() {
	for _, title := range []string{"Explain what a slug is", "Give many examples of slugs"} {
		number := s.Repo.OpenIssue(maintainer, title, "Please write that down in SLUGS.md.")
		s.Repo.Label(maintainer, number, scribeLabel)
		s.OnClose(func() error { return s.cancelOn(context.Background(), number) })
	}
}

// cancelOn spares the service the wait for an issue's sessions when it stops.
func (s *stage) cancelOn(ctx context.Context, number int) error {
	active, err := s.Store.Sessions.Active(ctx, s.Repo.ID(), number)
	for _, session := range active {
		_, failed := s.Store.Sessions.Cancel(ctx, session.ID, "the demo ended")
		err = errors.Join(err, failed)
	}
	return err
}
