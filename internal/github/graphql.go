package github

import (
	"context"
	"net/http"
	"strings"
)

// graphQLError is GitHub's refusal of an operation, which comes in an answer with the status 200.
type graphQLError struct{ Type, Message string }

func (e *graphQLError) Error() string { return "GitHub answered: " + e.Message }

// Permanent implements [Permanent].
func (e *graphQLError) Permanent() bool {
	return e.Type == "FORBIDDEN" || e.Type == "NOT_FOUND" || e.Type == "UNPROCESSABLE"
}

// graphQL runs an operation, for what the REST API cannot do.
func graphQL[Data, Variables any](ctx context.Context, r *Repo, query string, variables Variables) (Data, error) {
	var answer struct {
		Data   Data
		Errors []*graphQLError
	}
	path := "graphql"
	if strings.HasSuffix(r.api.BaseURL.Path, "/api/v3/") { // Enterprise Server
		path = "../graphql"
	}
	req, err := r.api.NewRequest(http.MethodPost, path, struct {
		Query     string    `json:"query"`
		Variables Variables `json:"variables"`
	}{query, variables})
	if err == nil {
		_, err = r.api.Do(ctx, req, &answer)
	}
	if err == nil && len(answer.Errors) > 0 {
		err = answer.Errors[0]
	}
	return answer.Data, apiError(err)
}

// mutate runs a mutation whose one variable, $id, names a node.
func (r *Repo) mutate(ctx context.Context, mutation, node string) error {
	_, err := graphQL[struct{}](ctx, r, "mutation($id: ID!) { "+mutation+" }", struct {
		ID string `json:"id"`
	}{node})
	return err
}
