package github

import (
	"context"
	"strings"

	gogithub "github.com/google/go-github/v66/github"
)

// OwnComment returns the App's comment that starts with marker, or nil.
func (r *Repo) OwnComment(ctx context.Context, number int, marker string) (*gogithub.IssueComment, error) {
	bot, err := r.Login(ctx)
	if err != nil {
		return nil, err
	}
	for comment, err := range r.Comments(ctx, number) {
		if err != nil || comment.GetUser().GetLogin() == bot && strings.HasPrefix(comment.GetBody(), marker) {
			return comment, err
		}
	}
	return nil, nil
}

// CommentOnce leaves a comment, unless the App has left one that starts with the same marker.
func (r *Repo) CommentOnce(ctx context.Context, number int, marker, body string) error {
	found, err := r.OwnComment(ctx, number, marker)
	if err == nil && found == nil {
		_, _, err = r.API.Issues.CreateComment(ctx, r.Owner, r.Name, number, &gogithub.IssueComment{Body: &body})
	}
	return err
}
