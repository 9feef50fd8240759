package hub

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/google/go-github/v66/github"
)

// PullsFrom returns the latest pull requests from one of the repository's own branches, newest first.
func (r *Repo) PullsFrom(ctx context.Context, branch string) ([]*github.PullRequest, error) {
	pulls, _, err := r.API.PullRequests.List(ctx, r.Owner, r.Name, &github.PullRequestListOptions{
		State: "all", Head: r.Owner + ":" + branch, ListOptions: github.ListOptions{PerPage: 100},
	})
	if err != nil {
		return nil, fmt.Errorf("list the pull requests from %s: %w", branch, err)
	}
	// The filter names an owner, who may have a fork too.
	return slices.DeleteFunc(pulls, func(pull *github.PullRequest) bool { return pull.GetHead().GetRepo().GetID() != r.ID }), nil
}

// Files yields the files that a pull request changes. GitHub gives no patch for a binary or huge one.
func (r *Repo) Files(ctx context.Context, number int) iter.Seq2[*github.CommitFile, error] {
	return pages(func(page github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
		return r.API.PullRequests.ListFiles(ctx, r.Owner, r.Name, number, &page)
	})
}

// Reviews yields a pull request's reviews, oldest first.
func (r *Repo) Reviews(ctx context.Context, number int) iter.Seq2[*github.PullRequestReview, error] {
	return pages(r.reviews(ctx, number))
}

// ReviewHistory returns the same reviews, for a reader that wants the newest.
func (r *Repo) ReviewHistory(ctx context.Context, number int) (History[github.PullRequestReview], error) {
	return openHistory(r.reviews(ctx, number))
}

func (r *Repo) reviews(ctx context.Context, number int) lister[github.PullRequestReview] {
	return func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return r.API.PullRequests.ListReviews(ctx, r.Owner, r.Name, number, &page)
	}
}

// ReviewComments yields the inline comments on a pull request, oldest first.
func (r *Repo) ReviewComments(ctx context.Context, number int) iter.Seq2[*github.PullRequestComment, error] {
	return pages(r.reviewComments(ctx, number))
}

// ReviewCommentHistory returns the same comments, for a reader that wants the newest.
func (r *Repo) ReviewCommentHistory(ctx context.Context, number int) (History[github.PullRequestComment], error) {
	return openHistory(r.reviewComments(ctx, number))
}

func (r *Repo) reviewComments(ctx context.Context, number int) lister[github.PullRequestComment] {
	return func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return r.API.PullRequests.ListComments(ctx, r.Owner, r.Name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	}
}
