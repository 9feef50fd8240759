package fakehub

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/gorilla/mux"
)

// Limits are rate limits, each of which applies to every installation and every signed-in person apart.
// Zero is no limit, which is how a hub starts, as Enterprise Server does.
type Limits struct {
	// RequestsPerHour is the primary limit. The others are secondary.
	RequestsPerHour int
	// PointsPerMinute applies to each operation. A read costs one point and a write five.
	PointsPerMinute int
	WritesPerMinute int
	WritesPerHour   int
	// Speedup compresses the limits' clock: at 60 an hour passes in a minute. Retry-After and X-RateLimit-Reset
	// are in real seconds all the same, so a client that obeys them needs no clock of its own.
	Speedup int
}

// GitHubLimits returns the limits of github.com for a small installation.
func GitHubLimits(speedup int) Limits {
	return Limits{RequestsPerHour: 5000, PointsPerMinute: 900, WritesPerMinute: 80, WritesPerHour: 500, Speedup: speedup}
}

func (l Limits) compress(d time.Duration) time.Duration {
	return d / time.Duration(cmp.Or(l.Speedup, 1))
}

// limiter holds the limits and what has been spent of them.
type limiter struct {
	Limits
	usage           map[spender]*usage
	writes, refused int
}

type spender struct {
	installation int64
	user         string
}

type usage struct {
	requests int
	reset    time.Time
	points   map[string]history // by operation
	writes   history
}

// history holds the moment at which each unit was spent, in order.
type history []time.Time

// wait is how long it is until n more units fit within the limit.
func (h history) wait(now time.Time, n, limit int, window time.Duration) time.Duration {
	excess := min(len(h)+n-limit, len(h))
	if limit == 0 || excess <= 0 {
		return 0
	}
	return h[excess-1].Add(window).Sub(now)
}

// Limit replaces the rate limits, and forgets what has been spent.
func (h *Hub) Limit(limits Limits) {
	defer h.change()()
	h.limiter.Limits, h.limiter.usage = limits, nil
}

// Limited returns how many requests a rate limit has refused.
func (h *Hub) Limited() int {
	defer h.view()()
	return h.limiter.refused
}

// Writes returns how many authorised REST writes to repositories the App has made, valid or not.
// Tokens and pushes do not count, as they do not towards GitHub's limit on creating content.
func (h *Hub) Writes() int {
	defer h.view()()
	return h.limiter.writes
}

func (l *limiter) usageOf(t *Token) *usage {
	if l.usage == nil {
		l.usage = map[spender]*usage{}
	}
	who := spender{t.Installation, t.User}
	if l.usage[who] == nil {
		l.usage[who] = &usage{points: map[string]history{}}
	}
	return l.usage[who]
}

func (h *Hub) countRequest(c *call) error {
	if c.token == nil {
		return nil
	}
	l, now := &h.limiter, h.now()
	u := l.usageOf(c.token)
	if l.RequestsPerHour > 0 {
		if !now.Before(u.reset) {
			u.requests, u.reset = 0, now.Add(l.compress(time.Hour))
		}
		spent := u.requests == l.RequestsPerHour
		u.requests = min(u.requests+1, l.RequestsPerHour)
		c.header.Set("X-RateLimit-Resource", "core")
		c.header.Set("X-RateLimit-Limit", strconv.Itoa(l.RequestsPerHour))
		c.header.Set("X-RateLimit-Used", strconv.Itoa(u.requests))
		c.header.Set("X-RateLimit-Remaining", strconv.Itoa(l.RequestsPerHour-u.requests))
		c.header.Set("X-RateLimit-Reset", strconv.FormatInt(u.reset.Add(-h.skew).Unix()+1, 10))
		if spent {
			l.refused++
			return refuse(http.StatusForbidden, "API rate limit exceeded for installation ID "+strconv.FormatInt(c.token.Installation, 10)+".")
		}
	}
	return l.countPoints(u, c.request, now)
}

func (l *limiter) countPoints(u *usage, r *http.Request, now time.Time) error {
	if l.PointsPerMinute == 0 {
		return nil
	}
	path, _ := mux.CurrentRoute(r).GetPathTemplate() // every route has one
	operation, cost := r.Method+path, 5
	if r.Method == http.MethodGet {
		cost = 1
	}
	if wait := u.points[operation].wait(now, cost, l.PointsPerMinute, l.compress(time.Minute)); wait > 0 {
		return l.slowDown(wait)
	}
	for range cost {
		u.points[operation] = append(u.points[operation], now)
	}
	return nil
}

func (h *Hub) countWrite(t *Token) error {
	l, now := &h.limiter, h.now()
	u := l.usageOf(t)
	wait := max(u.writes.wait(now, 1, l.WritesPerMinute, l.compress(time.Minute)), u.writes.wait(now, 1, l.WritesPerHour, l.compress(time.Hour)))
	if wait > 0 {
		return l.slowDown(wait)
	}
	u.writes = append(u.writes, now)
	l.writes++
	return nil
}

func (l *limiter) slowDown(wait time.Duration) error {
	l.refused++
	return &refusal{
		status: http.StatusForbidden, message: "You have exceeded a secondary rate limit.",
		docs:   "/overview/rate-limits-for-the-rest-api#about-secondary-rate-limits", // clients tell this limit by its link
		header: http.Header{"Retry-After": {strconv.Itoa(int(math.Ceil(wait.Seconds())))}},
	}
}
