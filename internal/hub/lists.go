package hub

import (
	"context"
	"iter"
	"time"

	"github.com/google/go-github/v66/github"
)

// Files yields the files that a pull request changes. GitHub gives no patch for a binary or huge one.
func (r *Repo) Files(ctx context.Context, number int) iter.Seq2[*github.CommitFile, error] {
	return pages(func(page github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
		return r.API.PullRequests.ListFiles(ctx, r.Owner, r.Name, number, &page)
	})
}

// Reviews yields a pull request's reviews, oldest first.
func (r *Repo) Reviews(ctx context.Context, number int) iter.Seq2[*github.PullRequestReview, error] {
	return pages(func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return r.API.PullRequests.ListReviews(ctx, r.Owner, r.Name, number, &page)
	})
}

// AllChecks yields the latest run of every check on a commit, whichever App it belongs to.
func (r *Repo) AllChecks(ctx context.Context, sha string) iter.Seq2[*github.CheckRun, error] {
	return r.checks(ctx, sha, github.ListCheckRunsOptions{Filter: new("latest")})
}

// OwnIssues yields the issues and pull requests that the App opened, of those changed since about then.
func (r *Repo) OwnIssues(ctx context.Context, since time.Time) iter.Seq2[*github.Issue, error] {
	const skew = time.Hour // between this machine's clock and GitHub's
	return pages(func(page github.ListOptions) ([]*github.Issue, *github.Response, error) {
		bot, err := r.Login(ctx)
		if err != nil {
			return nil, nil, err
		}
		options := &github.IssueListByRepoOptions{Creator: bot, State: "all", Since: since.Add(-skew), ListOptions: page}
		return r.API.Issues.ListByRepo(ctx, r.Owner, r.Name, options)
	})
}
