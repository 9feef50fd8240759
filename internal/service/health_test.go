package service

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestACrowdAtReadyzCostsTheStoreOneWrite(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var pings atomic.Int32
		results := make(chan error)
		handler := ready(func(context.Context) error {
			pings.Add(1)
			return <-results
		}, func() error { return nil })
		// The second crowd shows that an answer is not kept.
		for result, want := range map[error]int{nil: http.StatusOK, errors.New("disk full"): http.StatusServiceUnavailable} {
			const crowd = 100
			statuses := make(chan int, crowd)
			for range crowd {
				go func() {
					answer := httptest.NewRecorder()
					handler(answer, httptest.NewRequest(http.MethodGet, "/readyz", nil))
					statuses <- answer.Code
				}()
			}
			synctest.Wait()
			if n := pings.Swap(0); n != 1 {
				t.Fatalf("%d requests made %d writes", crowd, n)
			}
			results <- result
			for range crowd {
				if got := <-statuses; got != want {
					t.Fatalf("after a write that gave %v: got %d, want %d", result, got, want)
				}
			}
		}
	})
}
