package github

import (
	"context"
	"iter"

	gogithub "github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/tokens"
)

// Statuses yields the latest status of each context on a commit.
func (r *Repo) Statuses(ctx context.Context, sha string) iter.Seq2[*gogithub.RepoStatus, error] {
	return pages(func(page gogithub.ListOptions) ([]*gogithub.RepoStatus, *gogithub.Response, error) {
		if err := r.Require(ctx, tokens.Statuses); err != nil {
			return nil, nil, err
		}
		combined, resp, err := r.API.Repositories.GetCombinedStatus(ctx, r.Owner, r.Name, sha, &page)
		if err != nil {
			return nil, nil, err
		}
		return combined.Statuses, resp, nil
	})
}
