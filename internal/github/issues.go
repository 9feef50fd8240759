package github

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"time"

	gogithub "github.com/google/go-github/v66/github"
)

// Comments yields the comments on an issue or pull request, oldest first.
func (r *Repo) Comments(ctx context.Context, number int) iter.Seq2[*gogithub.IssueComment, error] {
	return pages(r.comments(ctx, number))
}

// CommentHistory returns the same comments, for a reader that wants the newest.
func (r *Repo) CommentHistory(ctx context.Context, number int) (History[gogithub.IssueComment], error) {
	return openHistory(r.comments(ctx, number))
}

func (r *Repo) comments(ctx context.Context, number int) lister[gogithub.IssueComment] {
	return func(page gogithub.ListOptions) ([]*gogithub.IssueComment, *gogithub.Response, error) {
		return r.API.Issues.ListComments(ctx, r.Owner, r.Name, number, &gogithub.IssueListCommentsOptions{ListOptions: page})
	}
}

// Labels yields the repository's labels.
func (r *Repo) Labels(ctx context.Context) iter.Seq2[*gogithub.Label, error] {
	return pages(func(page gogithub.ListOptions) ([]*gogithub.Label, *gogithub.Response, error) {
		return r.API.Issues.ListLabels(ctx, r.Owner, r.Name, &page)
	})
}

// OwnIssues yields the issues and pull requests that the App opened, of those changed since about then.
func (r *Repo) OwnIssues(ctx context.Context, since time.Time) iter.Seq2[*gogithub.Issue, error] {
	const skew = time.Hour // between this machine's clock and GitHub's
	return pages(func(page gogithub.ListOptions) ([]*gogithub.Issue, *gogithub.Response, error) {
		bot, err := r.Login(ctx)
		if err != nil {
			return nil, nil, err
		}
		options := &gogithub.IssueListByRepoOptions{Creator: bot, State: "all", Since: since.Add(-skew), ListOptions: page}
		return r.API.Issues.ListByRepo(ctx, r.Owner, r.Name, options)
	})
}

// AddLabels puts labels on an issue or a pull request. The client's own method sends a bare list,
// which GitHub's description of its API does not have.
func (r *Repo) AddLabels(ctx context.Context, number int, names []string) error {
	req, err := r.API.NewRequest(http.MethodPost, fmt.Sprintf("repos/%s/issues/%d/labels", r.FullName(), number), struct {
		Labels []string `json:"labels"`
	}{names})
	if err == nil {
		_, err = r.API.Do(ctx, req, nil)
	}
	return err
}
