package github

import (
	"context"

	"github.com/paddock-app/paddock/webhook"
)

// Acknowledge puts the reaction 👀 on a comment, an inline comment or a review. It is safe to repeat.
func (r *Repo) Acknowledge(ctx context.Context, comment webhook.Comment) (err error) {
	const eyes = "eyes"
	switch comment.Kind {
	case webhook.Conversation:
		_, _, err = r.api.Reactions.CreateIssueCommentReaction(ctx, r.Owner, r.Name, comment.ID, eyes)
	case webhook.Inline:
		_, _, err = r.api.Reactions.CreatePullRequestCommentReaction(ctx, r.Owner, r.Name, comment.ID, eyes)
	case webhook.ReviewBody: // REST has no reactions for a review.
		_, err = graphQL[struct{}](ctx, r, `mutation($id: ID!) { addReaction(input: {subjectId: $id, content: EYES}) { clientMutationId } }`, struct {
			ID string `json:"id"`
		}{comment.Node})
		return err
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
