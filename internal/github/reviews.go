package github

import (
	"cmp"
	"context"
	"iter"

	"github.com/google/go-github/v66/github"
)

// Review is a review of a pull request.
type Review struct {
	Content
	ID            int64
	Commit, State string
}

func reviewOf(r *github.PullRequestReview) Review {
	return Review{Content: contentOf(r, r.GetSubmittedAt()), ID: r.GetID(), Commit: r.GetCommitID(), State: r.GetState()}
}

// ReviewHistory returns a pull request's reviews, for a reader that wants the newest.
func (r *Repo) ReviewHistory(ctx context.Context, number int) (History[Review], error) {
	return openHistory(r.reviews(ctx, number))
}

// OwnReview returns the App's review that starts with marker, if there is one.
func (r *Repo) OwnReview(ctx context.Context, number int, marker string) (_ Review, found bool, _ error) {
	return findOwn(ctx, r, r.reviews(ctx, number), marker)
}

func (r *Repo) reviews(ctx context.Context, number int) lister[Review] {
	return converted(reviewOf, func(page github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return r.api.PullRequests.ListReviews(ctx, r.Owner, r.Name, number, &page)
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

// CreateReview submits a review.
func (r *Repo) CreateReview(ctx context.Context, number int, d ReviewDraft) (Review, error) {
	review, _, err := r.api.PullRequests.CreateReview(ctx, r.Owner, r.Name, number, &github.PullRequestReviewRequest{
		CommitID: &d.Commit, Event: &d.Event, Body: &d.Body, Comments: convertAll(d.Comments, DraftComment.request),
	})
	return reviewOf(review), apiError(err)
}

// ReviewComment is a comment on a line of a pull request.
type ReviewComment struct {
	Content
	ID, ReviewID int64
	// Thread is the id of the first comment in its thread, which may be its own.
	Thread int64
	Path   string
	// Line is zero once the line has changed. OriginalLine is where the comment was made.
	Line, OriginalLine int
	// FirstLine begins a range, and OnBase says that the lines are the base's. Hunk is the diff up to the last of them.
	FirstLine int
	OnBase    bool
	Hunk      string
}

func reviewCommentOf(c *github.PullRequestComment) ReviewComment {
	return ReviewComment{
		Content: contentOf(c, c.GetUpdatedAt()), ID: c.GetID(), ReviewID: c.GetPullRequestReviewID(),
		Thread: cmp.Or(c.GetInReplyTo(), c.GetID()), Path: c.GetPath(), Line: c.GetLine(), OriginalLine: c.GetOriginalLine(),
		FirstLine: cmp.Or(c.GetStartLine(), c.GetOriginalStartLine()), OnBase: c.GetSide() == "LEFT", Hunk: c.GetDiffHunk(),
	}
}

// ReviewComments yields the comments on a pull request's lines, oldest first.
func (r *Repo) ReviewComments(ctx context.Context, number int) iter.Seq2[ReviewComment, error] {
	return pages(r.reviewComments(ctx, number))
}

// ReviewCommentHistory returns the same comments, for a reader that wants the newest.
func (r *Repo) ReviewCommentHistory(ctx context.Context, number int) (History[ReviewComment], error) {
	return openHistory(r.reviewComments(ctx, number))
}

func (r *Repo) reviewComments(ctx context.Context, number int) lister[ReviewComment] {
	return converted(reviewCommentOf, func(page github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return r.api.PullRequests.ListComments(ctx, r.Owner, r.Name, number, &github.PullRequestListCommentsOptions{ListOptions: page})
	})
}
