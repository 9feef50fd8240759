package publish

import (
	"context"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

func pullKey(s *record.Session) string { return "pull-" + s.ID }

// openPull finds or creates the pull request. GitHub allows one for a branch, so the branch is its marker.
func (r reporter) openPull(ctx context.Context) (record.Result, error) {
	s := r.lease.Session
	checkout := s.Run.Checkout
	pulls, err := r.repo.PullsFrom(ctx, checkout.Branch)
	if err != nil {
		return nil, err
	}
	for _, pull := range pulls {
		// A closed one counts if it is the subject, or if an earlier try opened it.
		ours := pull.Number == s.Subject.Number || s.Outputs.Pull.Intended && pull.Head.SHA == s.Outputs.Push.Commit
		if pull.Open() || ours {
			return record.Wrote{Step: record.OpenPull, Write: pullWrite(pull)}, nil
		}
	}
	wanted, err := intend(r.lease, record.OpenPull)
	if err != nil {
		return nil, err
	}
	if !wanted {
		return nil, nil
	}
	described := r.describe()
	pull, err := r.repo.CreatePull(ctx, checkout.Branch, checkout.Base, report.PullTitle(described), report.PullBody(pullKey(s), described))
	if err != nil {
		return nil, err
	}
	return record.Wrote{Step: record.OpenPull, Write: pullWrite(pull)}, nil
}

func pullWrite(pull github.Pull) record.Write {
	return record.Write{Intended: true, ID: int64(pull.Number), URL: pull.URL, Commit: pull.Head.SHA}
}
