// Package hubtest starts a local GitHub for a test, and checks every request and answer against GitHub's
// OpenAPI description. It is apart from package fakehub so that the paddock binary does not link the validator.
package hubtest

import (
	"path/filepath"
	"sync"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// New starts a hub that stops with the test. The test fails if it misuses the hub, or if a REST request, an answer
// or a delivery departs from the description.
func New(tb testing.TB) *fakehub.Hub {
	tb.Helper()
	return start(tb, true)
}

// NewLenient is [New] for a test that sends bad requests on purpose. Answers and deliveries are still validated.
func NewLenient(tb testing.TB) *fakehub.Hub {
	tb.Helper()
	return start(tb, false)
}

func start(tb testing.TB, validateRequests bool) *fakehub.Hub {
	tb.Helper()
	testenv.Program(tb, "git")
	path := descriptionPath(tb)
	var (
		mu        sync.Mutex
		exchanges []fakehub.Exchange
	)
	hub, err := fakehub.Start(fakehub.Config{
		Dir:    tb.TempDir(),
		Report: func(err error) { tb.Error(err) },
		Observe: func(e fakehub.Exchange) {
			mu.Lock()
			defer mu.Unlock()
			exchanges = append(exchanges, e)
		},
	})
	if err != nil {
		tb.Fatal(err)
	}
	// Validating at the end keeps its cost out of what a test or a benchmark observes.
	tb.Cleanup(func() {
		hub.Close()
		seen := map[string]bool{}
		report := func(err error) {
			if err != nil && !seen[err.Error()] {
				seen[err.Error()] = true
				tb.Errorf("against GitHub's OpenAPI description: %v", err)
			}
		}
		d := sharedDescription(path)
		for _, e := range exchanges {
			if validateRequests {
				report(d.validateRequest(e))
			}
			report(d.validateAnswer(e))
		}
		for _, delivery := range hub.Deliveries() {
			if delivery.Event == "merge_group" { // Enterprise Server's description leaves it out
				report(sharedDescription(filepath.Join(filepath.Dir(path), "api.github.com.json")).validateDelivery(delivery))
			} else {
				report(d.validateDelivery(delivery))
			}
		}
	})
	return hub
}

func descriptionPath(tb testing.TB) string {
	tb.Helper()
	return filepath.Join(testenv.NPMPackage(tb, "@octokit/openapi"), "generated", "ghes-"+fakehub.Version+".json")
}
