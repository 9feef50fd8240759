package github

import (
	"context"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/webhook"
)

// Comments is access to the conversations of a repository's issues and pull requests.
type Comments struct{ repo *Repo }

// Comments returns that part of the repository.
func (r *Repo) Comments() Comments { return Comments{r} }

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

// History returns the comments on an issue or pull request, for a reader that wants the newest.
func (c Comments) History(ctx context.Context, number int) (History[Comment], error) {
	return openHistory(c.list(ctx, number))
}

func (c Comments) list(ctx context.Context, number int) lister[Comment] {
	return converted(commentOf, func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return c.repo.api.Issues.ListComments(ctx, c.repo.Owner, c.repo.Name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
}

// Own returns the App's comment that starts with marker, if there is one.
func (c Comments) Own(ctx context.Context, number int, marker string) (_ Comment, found bool, _ error) {
	return findOwn(ctx, c.repo, c.list(ctx, number), marker)
}

// findOwn returns the first item of a list that the App wrote and began with marker.
func findOwn[T interface {
	Marked(author, marker string) bool
}](ctx context.Context, r *Repo, list lister[T], marker string) (none T, found bool, _ error) {
	bot, err := r.People().BotLogin(ctx)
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

// Create comments on an issue or a pull request.
func (c Comments) Create(ctx context.Context, number int, body string) (Comment, error) {
	comment, _, err := c.repo.api.Issues.CreateComment(ctx, c.repo.Owner, c.repo.Name, number, &github.IssueComment{Body: &body})
	return commentOf(comment), apiError(err)
}

// Edit replaces a comment's body.
func (c Comments) Edit(ctx context.Context, id int64, body string) error {
	_, _, err := c.repo.api.Issues.EditComment(ctx, c.repo.Owner, c.repo.Name, id, &github.IssueComment{Body: &body})
	return apiError(err)
}

// CreateOnce leaves a comment, unless the App has left one that starts with the same marker.
func (c Comments) CreateOnce(ctx context.Context, number int, marker, body string) error {
	_, found, err := c.Own(ctx, number, marker)
	if err == nil && !found {
		_, err = c.Create(ctx, number, body)
	}
	return err
}

// Acknowledge puts the reaction 👀 on a comment, an inline comment or a review. It is safe to repeat.
func (c Comments) Acknowledge(ctx context.Context, comment webhook.Comment) (err error) {
	const eyes = "eyes"
	switch comment.Kind {
	case webhook.Conversation:
		_, _, err = c.repo.api.Reactions.CreateIssueCommentReaction(ctx, c.repo.Owner, c.repo.Name, comment.ID, eyes)
	case webhook.Inline:
		_, _, err = c.repo.api.Reactions.CreatePullRequestCommentReaction(ctx, c.repo.Owner, c.repo.Name, comment.ID, eyes)
	case webhook.ReviewBody: // REST has no reactions for a review.
		return c.repo.mutate(ctx, "addReaction(input: {subjectId: $id, content: EYES}) { clientMutationId }", comment.Node)
	}
	return apiError(err)
}

// AnswerOnce is [Comments.CreateOnce] in a review thread. It answers in the conversation if thread is zero,
// or has been deleted.
func (c Comments) AnswerOnce(ctx context.Context, number int, thread int64, marker, body string) error {
	if thread == 0 {
		return c.CreateOnce(ctx, number, marker, body)
	}
	if _, found, err := c.repo.Threads().OwnReply(ctx, number, marker); err != nil || found {
		return err
	}
	if err := c.repo.Threads().Reply(ctx, number, thread, body); !Gone(err) {
		return err
	}
	return c.CreateOnce(ctx, number, marker, body)
}
