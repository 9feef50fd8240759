package fakehub

import (
	"errors"
	"fmt"
	"net/http"
)

// refusal is an answer other than success, in GitHub's words where those are known.
type refusal struct {
	status  int
	message string
	details []document
	docs    string
	header  http.Header
}

func (r *refusal) Error() string {
	if len(r.details) == 0 {
		return r.message
	}
	return fmt.Sprintf("%s: %s", r.message, encode(r.details))
}

func (r *refusal) json() document {
	return join(struct {
		Message string     `json:"message"`
		Errors  []document `json:"errors,omitempty"`
		Docs    string     `json:"documentation_url"`
	}{r.message, r.details, "https://docs.github.com/rest" + r.docs})
}

// asRefusal turns a failure of the hub itself into a 500, and reports it.
func (h *Hub) asRefusal(err error) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	h.report("answer a request", err)
	return &refusal{status: http.StatusInternalServerError, message: err.Error()}
}

func refuse(status int, message string) error { return &refusal{status: status, message: message} }

func notFound() error { return refuse(http.StatusNotFound, "Not Found") }

func unauthenticated() error { return refuse(http.StatusUnauthorized, "Requires authentication") }

func unprocessable(message string) error { return refuse(http.StatusUnprocessableEntity, message) }

func notAccessible(permission string, level Level) error {
	return &refusal{
		status: http.StatusForbidden, message: "Resource not accessible by integration",
		header: http.Header{"X-Accepted-Github-Permissions": {permission + "=" + string(level)}},
	}
}

// problem is one entry in the errors of a 422.
type problem struct {
	Resource string `json:"resource"`
	Field    string `json:"field,omitempty"`
	Code     string `json:"code"`
	Message  string `json:"message,omitempty"`
}

func invalid(p problem) error {
	return &refusal{status: http.StatusUnprocessableEntity, message: "Validation Failed", details: []document{encode(p)}}
}

func missing(resource, name string) error {
	return invalid(problem{Resource: resource, Field: name, Code: "missing_field"})
}

func tooLong(resource, name string, limit int) error {
	return invalid(problem{resource, name, "custom", fmt.Sprintf("%s is too long (maximum is %d characters)", name, limit)})
}
