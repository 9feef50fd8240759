package fakehub

import (
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
)

// Fault makes the requests that it matches fail, whether REST or git.
type Fault struct {
	// Method is the HTTP method. Empty matches all.
	Method string
	// Path is a regular expression to find in the request's path, such as "/pulls$" or "git-receive-pack$".
	Path string
	// Times is how many requests fail. Zero means all of them, until the fault is removed.
	Times int
	// Chance is the share of the matching requests that fail, drawn from Seed. Zero means all of them.
	Chance float64
	Seed   uint64
	// Status is the answer. Zero drops the connection instead.
	Status int
	// Header is added to the answer, for example Retry-After.
	Header http.Header
	// LoseReply lets the request take effect before it fails.
	LoseReply bool
	// Meanwhile, if set, runs while the client waits for the failed answer: after the effect, given LoseReply.
	// It may kill the client, or wait for ctx, which ends when the client gives up or the hub closes.
	Meanwhile func(ctx context.Context)
}

type fault struct {
	Fault
	path   *regexp.Regexp
	random *rand.Rand
	hits   int
}

// Inject adds a fault and returns a function that removes it. The oldest fault that matches a request wins.
func (h *Hub) Inject(f Fault) (remove func()) {
	added := &fault{Fault: f, random: rand.New(rand.NewPCG(f.Seed, 0))}
	h.act("inject a fault", func() (err error) {
		if added.path, err = regexp.Compile(f.Path); err == nil {
			h.faults = append(h.faults, added)
		}
		return err
	})
	return func() {
		defer h.change()()
		h.faults = slices.DeleteFunc(h.faults, func(other *fault) bool { return other == added })
	}
}

// FaultCount returns how many requests have met a fault.
func (h *Hub) FaultCount() int {
	defer h.view()()
	return h.faultCount
}

func (h *Hub) takeFault(r *http.Request) (Fault, bool) {
	defer h.change()()
	for _, f := range h.faults {
		matches := (f.Method == "" || f.Method == r.Method) && f.path.MatchString(r.URL.Path)
		if matches && (f.Times == 0 || f.hits < f.Times) && (f.Chance == 0 || f.random.Float64() < f.Chance) {
			f.hits++
			h.faultCount++
			return f.Fault, true
		}
	}
	return Fault{}, false
}

func (h *Hub) withFaults(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f, ok := h.takeFault(r)
		if !ok {
			next.ServeHTTP(w, r)
			return
		}
		if f.LoseReply {
			next.ServeHTTP(httptest.NewRecorder(), r)
		}
		if f.Meanwhile != nil {
			_, _ = io.Copy(io.Discard, r.Body) // until then the server would not notice the client leave
			f.Meanwhile(r.Context())
		}
		if f.Status == 0 {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), f.Header)
		writeJSON(w, f.Status, (&refusal{message: http.StatusText(f.Status) + " (injected fault)"}).json())
	})
}
