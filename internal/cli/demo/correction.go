package demo

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

// correction is what the maintainer thinks of while the agent works.
const correction = "/paddock One more thing: treat underscores as spaces."

// correct comments once the stand-in agent has started, and then lets it end its first turn. It reports
// false if the session ended before that.
func (s *stage) correct(ctx context.Context, number int) (bool, error) {
	commented := false
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); time.Sleep(pollInterval) {
		if err := context.Cause(ctx); err != nil {
			return false, err
		}
		active, err := s.Store.Sessions.Active(ctx, s.Repo.ID(), number)
		if err != nil {
			return false, err
		}
		waiting, err := s.Store.Triggers.Waiting(ctx, s.Repo.ID(), number)
		switch {
		case err != nil:
			return false, err
		case len(active) == 0:
			if len(s.Repo.Issue(number).Comments) > 0 {
				return false, nil
			}
		case !commented && active[0].State == record.Running && active[0].Run.Work.Used:
			s.Repo.Comment(maintainer, number, correction)
			commented = true
		case commented && len(waiting)+len(active[0].Run.Untold) > 0:
			return true, os.WriteFile(filepath.Join(s.Dir, "data", "sessions", active[0].ID, "work", ".git", "corrected"), nil, 0o644)
		}
	}
	return false, nil
}
