package publish

import (
	"context"

	"github.com/google/go-github/v66/github"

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
		ours := pull.GetNumber() == s.Subject.Number || s.Outputs.Pull.Intended && pull.GetHead().GetSHA() == s.Outputs.Push.Commit
		if pull.GetState() == "open" || ours {
			return record.Wrote{Step: record.OpenPull, Write: pullWrite(pull)}, nil
		}
	}
	if wanted, err := intend(r.lease, record.OpenPull); err != nil || !wanted {
		return nil, err
	}
	described := r.describe()
	pull, _, err := r.repo.API.PullRequests.Create(ctx, s.Repo.Owner, s.Repo.Name, &github.NewPullRequest{
		Head: &checkout.Branch, Base: &checkout.Base,
		Title: new(report.PullTitle(described)), Body: new(report.PullBody(pullKey(s), described)),
	})
	if err != nil {
		return nil, err
	}
	return record.Wrote{Step: record.OpenPull, Write: pullWrite(pull)}, nil
}

func pullWrite(pull *github.PullRequest) record.Write {
	return record.Write{Intended: true, ID: int64(pull.GetNumber()), URL: pull.GetHTMLURL(), Commit: pull.GetHead().GetSHA()}
}
