// Package environ reads and changes an environment, which is a list of NAME=value.
package environ

import (
	"slices"
	"strings"
)

// Value returns the last value that env gives name, or "".
func Value(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// With returns a copy of env in which name has value.
func With(env []string, name, value string) []string {
	return Override(env, []string{name + "=" + value})
}

// Override returns the entries of env whose names are not in over, and then those of over.
func Override(env, over []string) []string {
	return append(slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(over, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	}), over...)
}
