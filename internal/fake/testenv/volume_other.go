//go:build !linux

package testenv

import "testing"

// SmallVolume skips the test, since only Linux has a tmpfs.
func SmallVolume(tb testing.TB, _ string, _, _ int64) {
	tb.Helper()
	tb.Skip("a small volume needs Linux")
}
