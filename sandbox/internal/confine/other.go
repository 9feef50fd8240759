//go:build !linux || !(amd64 || arm64)

package confine

import "errors"

var errPlatform = errors.New("the jail needs Linux on amd64 or arm64: use container mode here")

// FilterCalls fails on this platform.
func FilterCalls() error { return errPlatform }

// CanFenceSockets is false on this platform.
func CanFenceSockets() bool { return false }

// FenceSockets fails on this platform.
func FenceSockets([]string) error { return errPlatform }
