package fakehub

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// Trace is the requests that a hub has got since [Hub.Trace].
type Trace struct {
	delay time.Duration

	mu       sync.Mutex
	requests []Request
}

// Request is one in a trace, whether REST or git.
type Request struct {
	Method, Path string
	Arrived      time.Time
	// Depth is the length of the longest chain that ends with it, in which each request arrived after the
	// one before it was answered.
	Depth int

	answered bool
}

// Trace delays every request from now on, as a network would, and records it. It ends any earlier trace.
func (h *Hub) Trace(delay time.Duration) *Trace {
	defer h.change()()
	h.trace = &Trace{delay: delay}
	return h.trace
}

// Requests returns the requests so far, oldest first.
func (t *Trace) Requests() []Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.requests)
}

func (t *Trace) arrive(r *http.Request) (answer func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, depth := len(t.requests), 0
	for _, earlier := range t.requests {
		if earlier.answered {
			depth = max(depth, earlier.Depth)
		}
	}
	t.requests = append(t.requests, Request{Method: r.Method, Path: r.URL.Path, Arrived: time.Now(), Depth: depth + 1})
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.requests[i].answered = true
	}
}

func (h *Hub) traced(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		trace := h.trace
		h.mu.Unlock()
		if trace != nil {
			answer := trace.arrive(r)
			time.Sleep(trace.delay)
			answer() // before the client can have any of it
		}
		next.ServeHTTP(w, r)
	})
}
