package github

import (
	"context"
	"fmt"
	"iter"
	"slices"

	gogithub "github.com/google/go-github/v66/github"
)

// PullsFrom returns the latest pull requests from one of the repository's own branches, newest first.
func (r *Repo) PullsFrom(ctx context.Context, branch string) ([]*gogithub.PullRequest, error) {
	pulls, _, err := r.API.PullRequests.List(ctx, r.Owner, r.Name, &gogithub.PullRequestListOptions{
		State: "all", Head: r.Owner + ":" + branch, ListOptions: gogithub.ListOptions{PerPage: 100},
	})
	if err != nil {
		return nil, fmt.Errorf("list the pull requests from %s: %w", branch, err)
	}
	// The filter names an owner, who may have a fork too.
	return slices.DeleteFunc(pulls, func(pull *gogithub.PullRequest) bool { return pull.GetHead().GetRepo().GetID() != r.ID }), nil
}

// Files yields the files that a pull request changes. GitHub gives no patch for a binary or huge one.
func (r *Repo) Files(ctx context.Context, number int) iter.Seq2[*gogithub.CommitFile, error] {
	return pages(func(page gogithub.ListOptions) ([]*gogithub.CommitFile, *gogithub.Response, error) {
		return r.API.PullRequests.ListFiles(ctx, r.Owner, r.Name, number, &page)
	})
}

// Reviews yields a pull request's reviews, oldest first.
func (r *Repo) Reviews(ctx context.Context, number int) iter.Seq2[*gogithub.PullRequestReview, error] {
	return pages(r.reviews(ctx, number))
}

// ReviewHistory returns the same reviews, for a reader that wants the newest.
func (r *Repo) ReviewHistory(ctx context.Context, number int) (History[gogithub.PullRequestReview], error) {
	return openHistory(r.reviews(ctx, number))
}

func (r *Repo) reviews(ctx context.Context, number int) lister[gogithub.PullRequestReview] {
	return func(page gogithub.ListOptions) ([]*gogithub.PullRequestReview, *gogithub.Response, error) {
		return r.API.PullRequests.ListReviews(ctx, r.Owner, r.Name, number, &page)
	}
}

// ReviewComments yields the inline comments on a pull request, oldest first.
func (r *Repo) ReviewComments(ctx context.Context, number int) iter.Seq2[*gogithub.PullRequestComment, error] {
	return pages(r.reviewComments(ctx, number))
}

// ReviewCommentHistory returns the same comments, for a reader that wants the newest.
func (r *Repo) ReviewCommentHistory(ctx context.Context, number int) (History[gogithub.PullRequestComment], error) {
	return openHistory(r.reviewComments(ctx, number))
}

func (r *Repo) reviewComments(ctx context.Context, number int) lister[gogithub.PullRequestComment] {
	return func(page gogithub.ListOptions) ([]*gogithub.PullRequestComment, *gogithub.Response, error) {
		return r.API.PullRequests.ListComments(ctx, r.Owner, r.Name, number, &gogithub.PullRequestListCommentsOptions{ListOptions: page})
	}
}
