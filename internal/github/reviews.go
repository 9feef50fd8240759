package github

import (
	"context"

	"github.com/google/go-github/v66/github"
)

// Reviews is access to the reviews of a repository's pull requests.
type Reviews struct{ repo *Repo }

// Reviews returns that part of the repository.
func (r *Repo) Reviews() Reviews { return Reviews{r} }

// Review is a review of a pull request.
type Review struct {
	Content
	ID            int64
	Commit, State string
}

func reviewOf(r *github.PullRequestReview) Review {
	return Review{Content: contentOf(r, r.GetSubmittedAt()), ID: r.GetID(), Commit: r.GetCommitID(), State: r.GetState()}
}

// History returns a pull request's reviews, for a reader that wants the newest.
func (r Reviews) History(ctx context.Context, number int) (History[Review], error) {
	return openHistory(r.list(ctx, number))
}

// Own returns the App's review that starts with marker, if there is one.
func (r Reviews) Own(ctx context.Context, number int, marker string) (_ Review, found bool, _ error) {
	return findOwn(ctx, r.repo, r.list(ctx, number), marker)
}

func (r Reviews) list(ctx context.Context, number int) lister[Review] {
	return converted(reviewOf, func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return r.repo.api.PullRequests.ListReviews(ctx, r.repo.Owner, r.repo.Name, number, &page)
	})
}

// ReviewDraft is a review to submit.
type ReviewDraft struct {
	// Event is "APPROVE", "REQUEST_CHANGES" or "COMMENT".
	Commit, Event, Body string
	Comments            []DraftComment
}

// DraftComment is a review's comment on the lines First to Last, on one side of a diff.
type DraftComment struct {
	Path, Side  string
	First, Last int
	Body        string
}

func (c DraftComment) request() *github.DraftReviewComment {
	comment := &github.DraftReviewComment{Path: &c.Path, Line: &c.Last, Side: &c.Side, Body: &c.Body}
	if c.First < c.Last {
		comment.StartLine, comment.StartSide = &c.First, &c.Side
	}
	return comment
}

// Create submits a review.
func (r Reviews) Create(ctx context.Context, number int, d ReviewDraft) (Review, error) {
	review, _, err := r.repo.api.PullRequests.CreateReview(ctx, r.repo.Owner, r.repo.Name, number, &github.PullRequestReviewRequest{
		CommitID: &d.Commit, Event: &d.Event, Body: &d.Body, Comments: convertAll(d.Comments, DraftComment.request),
	})
	return reviewOf(review), apiError(err)
}
