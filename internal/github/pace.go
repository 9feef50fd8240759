package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-github/v66/github"
)

// recordTime bounds the recording of a rate limit, which goes on even if the agent that met it has disconnected.
const recordTime = 5 * time.Second

// rateLimitError says that no request may be sent until a time.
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
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests && !spammed(resp) {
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
	if resp.StatusCode == http.StatusTooManyRequests || bytes.Contains(peek(resp), []byte("rate limit")) || spammed(resp) {
		return &rateLimitError{time.Now().Add(time.Minute)}
	}
	return nil
}

// spammed reports whether an answer is the 422 that GitHub gives to content that comes too fast.
func spammed(resp *http.Response) bool {
	var refusal github.ErrorResponse
	if resp.StatusCode != http.StatusUnprocessableEntity || json.Unmarshal(peek(resp), &refusal) != nil {
		return false
	}
	return slices.ContainsFunc(append(refusal.Errors, github.Error{Message: refusal.Message}), func(detail github.Error) bool {
		return detail.Code == "abuse" || strings.HasSuffix(detail.Message, "was submitted too quickly")
	})
}

// Quota is an installation's hourly limit of requests, and what remains of it. Both are zero on a
// server without limits.
type Quota struct {
	Limit, Remaining int
}

// quotaIn returns the quota that an answer reports and when it is reset, in Unix seconds. A server without limits reports none.
func quotaIn(header http.Header) (_ Quota, reset int64, reported bool) {
	limit, _ := strconv.Atoi(header.Get("X-RateLimit-Limit"))
	remaining, err := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	reset, _ = strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	return Quota{limit, remaining}, reset, err == nil
}

// RateLimits tracks each installation's use of GitHub's limits, across all processes of the App. Every
// request of an agent consults it, so it must answer promptly even while the store is unreachable.
type RateLimits interface {
	// Spend counts one write if the limits allow it, and otherwise returns how long it is until they do.
	Spend(ctx context.Context, installation int64) (wait time.Duration, err error)
	// UntilRoom returns how long it is until the limits allow some writes in a row.
	UntilRoom(ctx context.Context, installation int64, writes int) (time.Duration, error)
	// KeepQuiet records that GitHub wants no request for some time, and QuietFor returns what is left of it.
	KeepQuiet(ctx context.Context, installation int64, wait time.Duration) error
	QuietFor(ctx context.Context, installation int64) (time.Duration, error)
}

// Pacer keeps one installation within GitHub's limits, whether the service or an agent asks.
type Pacer struct {
	// limits is nil for a command that makes only a few requests.
	limits       RateLimits
	installation int64
	// pausedUntil is the time, in Unix seconds, until which the remaining requests are kept for the service.
	pausedUntil atomic.Int64
}

// serviceShare is the part of an installation's hourly requests that agents must leave: a fifth. Without
// it one agent could keep every session of the installation from starting or publishing.
const serviceShare = 5

// Pacer returns a pacer of the repository's installation, for one agent or one job.
func (r *Repo) Pacer() *Pacer {
	return &Pacer{limits: r.client.limits, installation: r.scope.Installation}
}

// Reserve returns how long it is until a request may be sent. If that is zero, a write has been counted.
func (p *Pacer) Reserve(ctx context.Context, write bool) (time.Duration, error) {
	if wait := time.Until(time.Unix(p.pausedUntil.Load(), 0)); wait > 0 {
		return wait, nil
	}
	if p.limits == nil {
		return 0, nil
	}
	wait, err := p.limits.QuietFor(ctx, p.installation)
	if err != nil {
		return 0, err
	}
	if wait > 0 || !write {
		return wait, nil
	}
	return p.limits.Spend(ctx, p.installation)
}

// ObserveResponse pauses the installation's requests if the answer to an agent's request asks for that,
// and returns for how long. The answer can still be read whole.
func (p *Pacer) ObserveResponse(ctx context.Context, answer *http.Response) time.Duration {
	limited := rateLimit(answer)
	if limited == nil {
		p.pauseIfLow(answer.Header)
		return 0
	}
	wait := time.Until(limited.until)
	// Search and GraphQL have primary limits of their own, which hold up no other request.
	resource := answer.Header.Get("X-RateLimit-Resource")
	separate := resource != "" && resource != "core" && answer.Header.Get("X-RateLimit-Remaining") == "0"
	if p.limits != nil && !separate {
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), recordTime)
		defer stop()
		_ = p.limits.KeepQuiet(ctx, p.installation, wait) // or else the next request meets the same answer
	}
	return wait
}

func (p *Pacer) pauseIfLow(header http.Header) {
	quota, reset, limited := quotaIn(header)
	if limited && header.Get("X-RateLimit-Resource") == "core" && quota.Remaining <= quota.Limit/serviceShare {
		p.pausedUntil.Store(reset)
	}
}

// around paces the service's own requests. It fails one that is over a limit rather than delay it, so
// that a busy installation's jobs do not tie up the workers.
func (p *Pacer) around(next http.RoundTripper) http.RoundTripper {
	if p.limits == nil {
		return next
	}
	return roundTripFunc(func(req *http.Request) (*http.Response, error) {
		ctx := req.Context()
		if err := limitedFor(p.Reserve(ctx, !isRead(req))); err != nil {
			return nil, err
		}
		resp, err := next.RoundTrip(req)
		if limited, ok := errors.AsType[*rateLimitError](err); ok {
			err = errors.Join(err, p.limits.KeepQuiet(ctx, p.installation, time.Until(limited.until)))
		}
		return resp, err
	})
}

// CheckWriteLimit returns an error that postpones a job unless the installation may now make that many
// writes in a row. Call it first, so as to spend no token and no read on a job that could not finish.
func (r *Repo) CheckWriteLimit(ctx context.Context, writes int) error {
	limits := r.client.limits
	if limits == nil {
		return nil
	}
	if err := limitedFor(limits.QuietFor(ctx, r.scope.Installation)); err != nil {
		return err
	}
	return limitedFor(limits.UntilRoom(ctx, r.scope.Installation, writes))
}

func limitedFor(wait time.Duration, err error) error {
	if err == nil && wait > 0 {
		return &rateLimitError{time.Now().Add(wait)}
	}
	return err
}
