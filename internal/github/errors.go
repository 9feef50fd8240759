package github

import (
	"errors"
	"net/http"
	"strings"

	gogithub "github.com/google/go-github/v66/github"

	"github.com/paddock-app/paddock/internal/git/workspace"
	"github.com/paddock-app/paddock/tokens"
)

// Status returns the HTTP status with which GitHub refused a request, or zero.
func Status(err error) int {
	if refusal, ok := errors.AsType[*gogithub.ErrorResponse](err); ok {
		return refusal.Response.StatusCode
	}
	return 0
}

// Gone reports whether GitHub answered that the thing asked for does not exist.
func Gone(err error) bool {
	return !errors.Is(err, tokens.ErrNoInstallation) && (Status(err) == http.StatusNotFound || Status(err) == http.StatusGone)
}

// Permanent reports whether GitHub refused in a way that only a person can change.
func Permanent(err error) bool {
	if _, ok := errors.AsType[*tokens.MissingPermissionsError](err); ok || errors.Is(err, tokens.ErrNoRepository) {
		return true
	}
	if _, refused := errors.AsType[*workspace.RefusedError](err); refused {
		return true
	}
	// A 401 may be a token that expired on the way, and the next try mints another.
	status := Status(err)
	return status >= 400 && status < 500 && status != http.StatusUnauthorized && status != http.StatusRequestTimeout
}

// RateLimited reports whether the request was turned away for now, without being tried.
func RateLimited(err error) bool {
	_, limited := errors.AsType[*rateLimitError](err)
	return limited
}

// Explain returns err's cause for a reader on GitHub, without the request's method and URL.
func Explain(err error) string {
	if missing, ok := errors.AsType[*tokens.MissingPermissionsError](err); ok {
		return missing.Error()
	}
	refusal, ok := errors.AsType[*gogithub.ErrorResponse](err)
	if !ok || errors.Is(err, tokens.ErrNoInstallation) {
		return err.Error()
	}
	words := []string{"GitHub answered " + refusal.Response.Status, refusal.Message}
	for _, detail := range refusal.Errors {
		if detail.Message != "" {
			words = append(words, detail.Message)
		}
	}
	return strings.Join(words, ": ")
}
