package testenv

import (
	"slices"
	"testing"
	"time"
)

// Entrant is one side of a comparison.
type Entrant struct {
	Name string
	Run  func() error
	// Report, if set, adds figures to that of the median round.
	Report func(b *testing.B, median time.Duration)
}

// InTurn times a round of each entrant, then another, and reports each one's median as a sub-benchmark.
// A shared machine's speed drifts within seconds, so one that ran after the other would not compare.
func InTurn(b *testing.B, rounds int, entrants ...Entrant) {
	b.Helper()
	times := make([][]time.Duration, len(entrants))
	for range rounds {
		for i, entrant := range entrants {
			began := time.Now()
			if err := entrant.Run(); err != nil {
				b.Fatalf("%s: %v", entrant.Name, err)
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	for i, entrant := range entrants {
		median := Median(times[i])
		b.Run(entrant.Name, func(b *testing.B) {
			b.ReportMetric(float64(median.Nanoseconds()), "ns/op")
			if entrant.Report != nil {
				entrant.Report(b, median)
			}
		})
	}
}

// Median returns the middle one of some times.
func Median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
