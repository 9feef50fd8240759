package github

import (
	"context"
	"iter"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
)

// CommitStatus is what one context of CI says of a commit.
type CommitStatus struct {
	Context, State, Description, URL string
}

func statusOf(s *github.RepoStatus) CommitStatus {
	return CommitStatus{Context: s.GetContext(), State: s.GetState(), Description: s.GetDescription(), URL: s.GetTargetURL()}
}

// Statuses yields the latest status of each context on a commit.
func (r *Repo) Statuses(ctx context.Context, sha string) iter.Seq2[CommitStatus, error] {
	return pages(func(page github.ListOptions) ([]CommitStatus, *github.Response, error) {
		if err := r.Require(ctx, tokens.Statuses); err != nil {
			return nil, nil, err
		}
		combined, resp, err := r.api.Repositories.GetCombinedStatus(ctx, r.Owner, r.Name, sha, &page)
		if err != nil {
			return nil, nil, err
		}
		return convertAll(combined.Statuses, statusOf), resp, nil
	})
}
