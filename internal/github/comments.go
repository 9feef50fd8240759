package github

import (
	"context"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/webhook"
)

// Content is what a comment, a review, an issue and a pull request have in common.
type Content struct {
	// Association is the author's with the repository, such as "MEMBER".
	Author, Association string
	Body, URL           string
	// Updated is the time of the last change or, for a review, of its submission.
	Updated time.Time
}

// Marked reports whether author wrote the content and began it with marker.
func (c Content) Marked(author, marker string) bool {
	return c.Author == author && strings.HasPrefix(c.Body, marker)
}

type authored interface {
	GetUser() *github.User
	GetAuthorAssociation() string
	GetBody() string
	GetHTMLURL() string
}

func contentOf(a authored, updated github.Timestamp) Content {
	return Content{Author: a.GetUser().GetLogin(), Association: a.GetAuthorAssociation(), Body: a.GetBody(), URL: a.GetHTMLURL(), Updated: updated.Time}
}

// Comment is a comment on an issue or a pull request.
type Comment struct {
	ID int64
	Content
}

func commentOf(c *github.IssueComment) Comment {
	return Comment{ID: c.GetID(), Content: contentOf(c, c.GetUpdatedAt())}
}

// CommentHistory returns the comments on an issue or pull request, for a reader that wants the newest.
func (r *Repo) CommentHistory(ctx context.Context, number int) (History[Comment], error) {
	return openHistory(r.comments(ctx, number))
}

func (r *Repo) comments(ctx context.Context, number int) lister[Comment] {
	return converted(commentOf, func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return r.api.Issues.ListComments(ctx, r.Owner, r.Name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
}

// OwnComment returns the App's comment that starts with marker, if there is one.
func (r *Repo) OwnComment(ctx context.Context, number int, marker string) (_ Comment, found bool, _ error) {
	return findOwn(ctx, r, r.comments(ctx, number), marker)
}

// findOwn returns the first item of a list that the App wrote and began with marker.
func findOwn[T interface {
	Marked(author, marker string) bool
}](ctx context.Context, r *Repo, list lister[T], marker string) (none T, found bool, _ error) {
	bot, err := r.Login(ctx)
	if err != nil {
		return none, false, err
	}
	for item, err := range pages(list) {
		if err != nil {
			return none, false, err
		}
		if item.Marked(bot, marker) {
			return item, true, nil
		}
	}
	return none, false, nil
}

// CreateComment comments on an issue or a pull request.
func (r *Repo) CreateComment(ctx context.Context, number int, body string) (Comment, error) {
	comment, _, err := r.api.Issues.CreateComment(ctx, r.Owner, r.Name, number, &github.IssueComment{Body: &body})
	return commentOf(comment), apiError(err)
}

// EditComment replaces a comment's body.
func (r *Repo) EditComment(ctx context.Context, id int64, body string) error {
	_, _, err := r.api.Issues.EditComment(ctx, r.Owner, r.Name, id, &github.IssueComment{Body: &body})
	return apiError(err)
}

// CommentOnce leaves a comment, unless the App has left one that starts with the same marker.
func (r *Repo) CommentOnce(ctx context.Context, number int, marker, body string) error {
	_, found, err := r.OwnComment(ctx, number, marker)
	if err == nil && !found {
		_, err = r.CreateComment(ctx, number, body)
	}
	return err
}

// Acknowledge puts the reaction 👀 on a comment, an inline comment or a review. It is safe to repeat.
func (r *Repo) Acknowledge(ctx context.Context, comment webhook.Comment) (err error) {
	const eyes = "eyes"
	switch comment.Kind {
	case webhook.Conversation:
		_, _, err = r.api.Reactions.CreateIssueCommentReaction(ctx, r.Owner, r.Name, comment.ID, eyes)
	case webhook.Inline:
		_, _, err = r.api.Reactions.CreatePullRequestCommentReaction(ctx, r.Owner, r.Name, comment.ID, eyes)
	case webhook.ReviewBody: // REST has no reactions for a review.
		return r.mutate(ctx, "addReaction(input: {subjectId: $id, content: EYES}) { clientMutationId }", comment.Node)
	}
	return apiError(err)
}

// AnswerOnce is [Repo.CommentOnce] in a review thread. It answers in the conversation if thread is zero,
// or has been deleted.
func (r *Repo) AnswerOnce(ctx context.Context, number int, thread int64, marker, body string) error {
	if thread == 0 {
		return r.CommentOnce(ctx, number, marker, body)
	}
	if _, found, err := r.OwnReply(ctx, number, marker); err != nil || found {
		return err
	}
	if err := r.Reply(ctx, number, thread, body); !Gone(err) {
		return err
	}
	return r.CommentOnce(ctx, number, marker, body)
}
