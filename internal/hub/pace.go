package hub

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// rateLimitError is GitHub asking for quiet until a time.
type rateLimitError struct {
	until time.Time
}

func (e *rateLimitError) Error() string {
	return "GitHub's rate limit is reached until " + e.until.UTC().Format(time.TimeOnly) + " UTC"
}

// RetryAt postpones the job that met the limit.
func (e *rateLimitError) RetryAt() time.Time { return e.until }

// rateLimit returns the limit that resp announces, if any. Otherwise resp can still be read whole.
func rateLimit(resp *http.Response) *rateLimitError {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return nil
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return &rateLimitError{time.Now().Add(time.Duration(max(seconds, 1)) * time.Second)}
	}
	reset, err := strconv.ParseInt(resp.Header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && resp.Header.Get("X-RateLimit-Remaining") == "0" {
		return &rateLimitError{time.Unix(max(reset, time.Now().Unix()+1), 0)}
	}
	// A secondary limit may come with no header at all.
	start, _ := io.ReadAll(io.LimitReader(resp.Body, 1024))
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	if resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(start, []byte("rate limit")) {
		return &rateLimitError{time.Now().Add(time.Minute)}
	}
	return nil
}

// pacer keeps one installation within GitHub's limits.
type pacer struct {
	writes  *rate.Limiter
	limited atomic.Pointer[rateLimitError]
}

func newPacer() *pacer {
	// A burst of 40 and 40 more over a minute never exceed GitHub's 80 writes a minute.
	return &pacer{writes: rate.NewLimiter(rate.Every(time.Minute/40), 40)}
}

func (p *pacer) around(next http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		if limited := p.limited.Load(); limited != nil && time.Now().Before(limited.until) {
			return nil, limited
		}
		if req.Method != http.MethodGet {
			if err := p.writes.Wait(req.Context()); err != nil {
				return nil, err
			}
		}
		resp, err := next.RoundTrip(req)
		if limited, ok := errors.AsType[*rateLimitError](err); ok {
			p.limited.Store(limited)
		}
		return resp, err
	})
}
