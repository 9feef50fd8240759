package roles

import (
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// Publish says when a role's work is pushed. The zero value, which the first release stored, is [Automatic].
type Publish string

// The times to publish, from the widest to the narrowest.
const (
	// Automatic pushes the work as soon as the agent has finished.
	Automatic Publish = "automatic"
	// UnlessCIHasSecrets is Automatic, but is OnApproval for work that would meet something in CI that the role does not accept.
	UnlessCIHasSecrets Publish = "unless-ci-has-secrets"
	// OnApproval holds the work until somebody with write access has seen its diff and pressed a button.
	OnApproval Publish = "on-approval"
)

func publishTime() kind[Publish] {
	widestFirst := []Publish{Automatic, UnlessCIHasSecrets, OnApproval}
	return scalar(func(v yamldoc.Value) (Publish, bool) {
		return yamldoc.OneOf(v, "a time to publish", widestFirst...)
	}, func(value, limit Publish) bool {
		return slices.Index(widestFirst, value) < slices.Index(widestFirst, limit)
	})
}

func readAcceptedInCI(v yamldoc.Value) (string, bool) {
	return yamldoc.As(v, "the name of something that a branch meets in CI", `copy it from the report, as in "CODECOV_TOKEN"`, func(word string) (string, bool) {
		return word, !strings.ContainsAny(word, " ,:${}") && (word == "secrets.*" || !strings.Contains(word, "*"))
	})
}
