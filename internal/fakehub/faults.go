package fakehub

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"time"
)

// Fault spoils the requests that it matches, whether REST or git.
type Fault struct {
	// Method is the HTTP method. Empty matches all.
	Method string
	// Path is a regular expression to find in the request's path, such as "/pulls$" or "git-receive-pack$".
	Path string
	// Times is how many requests are spoiled. Zero means all of them, until the fault is removed.
	Times int
	// Status is the answer. Zero drops the connection instead.
	Status int
	// Header is added to the answer, for example Retry-After.
	Header http.Header
	// LoseReply lets the request take effect before it is spoiled.
	LoseReply bool
}

type fault struct {
	Fault
	path *regexp.Regexp
	hits int
}

// Inject adds a fault and returns a function that removes it. The oldest fault that matches a request wins.
func (h *Hub) Inject(f Fault) (remove func()) {
	added := &fault{Fault: f}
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

// Spoiled returns how many requests have met a fault.
func (h *Hub) Spoiled() int {
	defer h.view()()
	return h.spoiled
}

func (h *Hub) takeFault(r *http.Request) (Fault, bool) {
	defer h.change()()
	for _, f := range h.faults {
		if (f.Times == 0 || f.hits < f.Times) && (f.Method == "" || f.Method == r.Method) && f.path.MatchString(r.URL.Path) {
			f.hits++
			h.spoiled++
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
		if f.Status == 0 {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), f.Header)
		writeJSON(w, f.Status, (&refusal{message: http.StatusText(f.Status) + " (injected fault)"}).json())
	})
}

// Writes returns how many authorised REST writes to repositories the App has made, valid or not.
// Tokens and pushes do not count, as they do not towards GitHub's limit on creating content.
func (h *Hub) Writes() int {
	defer h.view()()
	return len(h.writes)
}

// LimitWrites turns on the limits of github.com, 80 writes a minute and 500 an hour. Enterprise Server has none
// by default.
func (h *Hub) LimitWrites() {
	defer h.change()()
	h.limitWrites = true
}

func (h *Hub) countWrite() error {
	now := h.now()
	if wait := max(h.writeDelay(now, 80, time.Minute), h.writeDelay(now, 500, time.Hour)); h.limitWrites && wait > 0 {
		return &refusal{
			status: http.StatusForbidden, message: "You have exceeded a secondary rate limit.",
			header: http.Header{"Retry-After": {strconv.Itoa(int(wait.Seconds()) + 1)}},
		}
	}
	h.writes = append(h.writes, now)
	return nil
}

// writeDelay is how long it is until fewer than limit writes lie within the window.
func (h *Hub) writeDelay(now time.Time, limit int, window time.Duration) time.Duration {
	if len(h.writes) < limit {
		return 0
	}
	return h.writes[len(h.writes)-limit].Add(window).Sub(now)
}
