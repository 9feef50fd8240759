package github

import (
	"errors"
	"net/http"

	"github.com/paddock-app/paddock/tokens"
)

// apiError must wrap every error that go-github returns.
func apiError(err error) error { return tokens.WrapAPIError(err) }

// Status returns the HTTP status with which GitHub refused a request, or zero.
func Status(err error) int {
	if answer, ok := errors.AsType[*tokens.APIError](err); ok {
		return answer.Status
	}
	return 0
}

// Explanation returns what GitHub said when it refused a request, or "".
func Explanation(err error) string {
	if answer, ok := errors.AsType[*tokens.APIError](err); ok {
		return answer.Explain()
	}
	return ""
}

// Gone reports whether GitHub answered that the thing asked for does not exist.
func Gone(err error) bool {
	return Status(err) == http.StatusNotFound || Status(err) == http.StatusGone
}

// Permanent reports whether GitHub refused in a way that only a person can change.
func Permanent(err error) bool {
	cause, ok := errors.AsType[interface {
		error
		Permanent() bool
	}](err)
	return ok && cause.Permanent()
}

// RateLimited reports whether a rate limit kept the request from being carried out.
func RateLimited(err error) bool {
	_, limited := errors.AsType[*rateLimitError](err)
	return limited
}
