package github

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/google/go-github/v66/github"
)

// ErrNoDrafts says that the repository's plan has no draft pull requests.
var ErrNoDrafts = errors.New("this repository does not have draft pull requests")

// CreateDraft is [Repo.CreatePull] for a draft.
func (r *Repo) CreateDraft(ctx context.Context, head, base, title, body string) (Pull, error) {
	pull, err := r.createPull(ctx, &github.NewPullRequest{Head: &head, Base: &base, Title: &title, Body: &body, Draft: new(true)})
	if Status(err) == http.StatusUnprocessableEntity && strings.Contains(strings.ToLower(err.Error()), "draft pull requests") {
		err = ErrNoDrafts
	}
	return pull, err
}

// SetDraft makes a pull request a draft, or marks it as ready. GitHub asks for write access to contents too.
func (r *Repo) SetDraft(ctx context.Context, pull Pull, draft bool) error {
	mutation := "markPullRequestReadyForReview"
	if draft {
		mutation = "convertPullRequestToDraft"
	}
	_, err := graphQL[struct{}](ctx, r, "mutation($id: ID!) { "+mutation+"(input: {pullRequestId: $id}) { clientMutationId } }", struct {
		ID string `json:"id"`
	}{pull.nodeID})
	return err
}
