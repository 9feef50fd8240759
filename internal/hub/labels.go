package hub

import (
	"context"
	"fmt"
	"net/http"
)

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
