// Package hubtest starts a local GitHub for a test.
package hubtest

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fakehub"
)

// New starts a hub that stops with the test. A mistake in its use fails the test.
func New(t testing.TB) *fakehub.Hub {
	t.Helper()
	hub, err := fakehub.Start(fakehub.Config{Dir: t.TempDir(), Report: func(err error) { t.Error(err) }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	return hub
}
