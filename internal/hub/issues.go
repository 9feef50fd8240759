package hub

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"time"

	"github.com/google/go-github/v66/github"
)

// Comments yields the comments on an issue or pull request, oldest first.
func (r *Repo) Comments(ctx context.Context, number int) iter.Seq2[*github.IssueComment, error] {
	return pages(func(page github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return r.API.Issues.ListComments(ctx, r.Owner, r.Name, number, &github.IssueListCommentsOptions{ListOptions: page})
	})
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
