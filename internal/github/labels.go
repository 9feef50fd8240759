package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/google/go-github/v66/github"
)

// Labels is access to a repository's labels.
type Labels struct{ repo *Repo }

// Labels returns that part of the repository.
func (r *Repo) Labels() Labels { return Labels{r} }

// Label is a label to create.
type Label struct {
	Name, Colour, Description string
}

func labelNames(labels []*github.Label) []string { return convertAll(labels, (*github.Label).GetName) }

// Names returns the names of the repository's labels, and the quota after reading them.
func (l Labels) Names(ctx context.Context) (names []string, quota Quota, _ error) {
	for name, err := range pages(func(page github.ListOptions) ([]string, *github.Response, error) {
		labels, resp, err := l.repo.api.Issues.ListLabels(ctx, l.repo.Owner, l.repo.Name, &page)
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

// Create adds a label to the repository.
func (l Labels) Create(ctx context.Context, label Label) error {
	_, _, err := l.repo.api.Issues.CreateLabel(ctx, l.repo.Owner, l.repo.Name, &github.Label{Name: &label.Name, Color: &label.Colour, Description: &label.Description})
	return apiError(err)
}

// Add puts labels on an issue or a pull request.
func (l Labels) Add(ctx context.Context, number int, names []string) error {
	// go-github's own method sends a bare list, which GitHub's description of its API does not have.
	return write(ctx, l.repo.api, http.MethodPost, fmt.Sprintf("repos/%s/issues/%d/labels", l.repo.FullName(), number), struct {
		Labels []string `json:"labels"`
	}{names})
}

// Remove takes a label off an issue or a pull request. It is no error if the label is not there.
func (l Labels) Remove(ctx context.Context, number int, name string) error {
	// go-github puts the name into the path unescaped.
	_, err := l.repo.api.Issues.RemoveLabelForIssue(ctx, l.repo.Owner, l.repo.Name, number, url.PathEscape(name))
	if err = apiError(err); Gone(err) {
		return nil
	}
	return err
}
