package yamldoc

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/paddock-app/paddock/internal/confine/policy"
)

// Host reads a host pattern or a preset, and warns of a spelling that is ambiguous.
func (v Value) Host() (string, bool) {
	word, ok := v.Word()
	if !ok {
		return "", false
	}
	warning, err := policy.CheckEntry(word)
	if err != nil {
		v.Reject("a host pattern", cmp.Or(errors.Unwrap(err), err).Error())
		return "", false
	}
	if warning != "" {
		v.Warn("has an IPv6 address without brackets", warning)
	}
	return word, true
}

var repositoryPattern = regexp.MustCompile(`^[\w*-]+/[\w.*-]+$`)

const repositoryShape = `write it like acme/payments or "acme/*"`

// RepositoryPattern reads an "owner/name" that may have * in it.
func (v Value) RepositoryPattern() (string, bool) {
	return As(v, "a pattern of repositories", repositoryShape,
		func(word string) (string, bool) { return word, repositoryPattern.MatchString(word) })
}

// CheckRepositoryKey reports a key that is not such a pattern.
func (v Value) CheckRepositoryKey() {
	if !repositoryPattern.MatchString(v.Key) {
		v.Fail("is not a pattern of repositories", repositoryShape)
	}
}
