package yamldoc

import (
	"cmp"
	"errors"

	"github.com/paddock-app/paddock/internal/policy"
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
