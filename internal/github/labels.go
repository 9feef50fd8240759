package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v66/github"
)

// Label is a label to create.
type Label struct {
	Name, Colour, Description string
}

func labelNames(labels []*github.Label) []string { return convertAll(labels, (*github.Label).GetName) }

// Labels returns the names of the repository's labels, and the quota after reading them.
func (r *Repo) Labels(ctx context.Context) (names []string, quota Quota, _ error) {
	for name, err := range pages(func(page github.ListOptions) ([]string, *github.Response, error) {
		labels, resp, err := r.api.Issues.ListLabels(ctx, r.Owner, r.Name, &page)
		if err == nil {
			quota = Quota{Limit: resp.Rate.Limit, Remaining: resp.Rate.Remaining}
		}
		return labelNames(labels), resp, err
	}) {
		if err != nil {
			return nil, Quota{}, err
		}
		names = append(names, name)
	}
	return names, quota, nil
}

// CreateLabel adds a label to the repository.
func (r *Repo) CreateLabel(ctx context.Context, label Label) error {
	_, _, err := r.api.Issues.CreateLabel(ctx, r.Owner, r.Name, &github.Label{Name: &label.Name, Color: &label.Colour, Description: &label.Description})
	return apiError(err)
}

// AddLabels puts labels on an issue or a pull request.
func (r *Repo) AddLabels(ctx context.Context, number int, names []string) error {
	// go-github's own method sends a bare list, which GitHub's description of its API does not have.
	return write(ctx, r.api, http.MethodPost, fmt.Sprintf("repos/%s/issues/%d/labels", r.FullName(), number), struct {
		Labels []string `json:"labels"`
	}{names})
}

// RemoveLabel takes a label off an issue or a pull request. It is no error if the label is not there.
func (r *Repo) RemoveLabel(ctx context.Context, number int, name string) error {
	// go-github puts the name into the path unescaped.
	_, err := r.api.Issues.RemoveLabelForIssue(ctx, r.Owner, r.Name, number, url.PathEscape(name))
	if err = apiError(err); Gone(err) {
		return nil
	}
	return err
}
