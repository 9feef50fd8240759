package tokens

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/google/go-github/v66/github"
)

var (
	// ErrNoRepository means that the repository does not exist or that the App is not installed on
	// it. GitHub does not say which.
	ErrNoRepository error = permanentError("the repository is not part of the App's installation; add it under the installation's repository access")
	// ErrNoInstallation means that the installation was removed or is suspended.
	ErrNoInstallation error = permanentError("the App's installation is suspended or removed; restore it in the account's GitHub App settings")
)

type permanentError string

func (e permanentError) Error() string { return string(e) }
func (permanentError) Permanent() bool { return true }

// MissingPermissionsError names the permissions that a [Scope] needs and its installation lacks.
type MissingPermissionsError struct {
	Missing Permissions
	// SettingsURL is the page on which the installation's owner accepts new permissions.
	SettingsURL string
}

func (e *MissingPermissionsError) Error() string {
	return fmt.Sprintf("the App's installation lacks the permission %s; add it under the App's "+
		"\"Permissions & events\", then accept the change at %s", e.Missing, e.SettingsURL)
}

// Permanent reports that a retry would fail in the same way.
func (*MissingPermissionsError) Permanent() bool { return true }

// Explain returns the message for a person, which needs none of the context that wraps the error.
func (e *MissingPermissionsError) Explain() string { return e.Error() }

// APIError is an answer from GitHub's API with an error status.
type APIError struct {
	Status int

	explanation string
	cause       error
}

// WrapAPIError returns an [APIError] with the same text if err holds go-github's error for such an
// answer, and otherwise err itself.
func WrapAPIError(err error) error {
	answer, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok {
		return err
	}
	words := []string{"GitHub answered " + answer.Response.Status, answer.Message}
	for _, detail := range answer.Errors {
		words = append(words, describe(detail))
	}
	return &APIError{Status: answer.Response.StatusCode, explanation: strings.Join(words, ": "), cause: err}
}

// describe has the field and the code, which are all that many of GitHub's details hold.
func describe(detail github.Error) string {
	var names []string
	if detail.Field != "" {
		names = append(names, "field "+detail.Field)
	}
	if detail.Code != "" {
		names = append(names, "code "+detail.Code)
	}
	if len(names) == 0 {
		return detail.Message
	}
	return strings.TrimSpace(cmp.Or(detail.Message, detail.Resource) + " (" + strings.Join(names, ", ") + ")")
}

var premature = regexp.MustCompile(`\(field head, code invalid\)|: No commits between |: No commit found for SHA|: A pull request already exists`)

// Premature reports whether the refusal is one that GitHub also gives until it has seen a recent write.
func (e *APIError) Premature() bool {
	return e.Status == http.StatusUnprocessableEntity && premature.MatchString(e.explanation)
}

func (e *APIError) Error() string { return e.cause.Error() }
func (e *APIError) Unwrap() error { return e.cause }

// Permanent reports whether a retry would fail in the same way. A 401 may come from a token that
// expired on the way, and a retry mints another.
func (e *APIError) Permanent() bool {
	return e.Status/100 == 4 && e.Status != http.StatusUnauthorized && e.Status != http.StatusRequestTimeout && !e.Premature()
}

// Explain returns GitHub's message for a person, without the request's method and URL.
func (e *APIError) Explain() string { return e.explanation }

// status returns the HTTP status with which GitHub refused a request, or zero.
func status(err error) int {
	if answer, ok := errors.AsType[*github.ErrorResponse](err); ok {
		return answer.Response.StatusCode
	}
	return 0
}
