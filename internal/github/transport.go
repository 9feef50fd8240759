package github

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/trust"
)

const (
	maxTries   = 3
	retryPause = 200 * time.Millisecond
	// bodyTime bounds the reading of an answer, so that a stalled one cannot block a job.
	bodyTime = 2 * time.Minute
)

// apiTransport carries requests to GitHub's API and nowhere else. It repeats a failed request only where
// that is harmless: a write may have happened although its answer was lost.
type apiTransport struct {
	api  *url.URL
	next *http.Transport
}

func newAPITransport(api *url.URL, caFile string) (*apiTransport, error) {
	next, err := NewTransport(caFile)
	return &apiTransport{api: api, next: next}, err
}

// NewTransport returns a transport that obeys the proxy variables and trusts caFile beside the system's roots.
func NewTransport(caFile string) (*http.Transport, error) {
	extra, err := trust.Extra(caFile)
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           dial,
		TLSClientConfig:       &tls.Config{RootCAs: trust.Pool(extra)},
		ForceAttemptHTTP2:     true,
		MaxIdleConnsPerHost:   16,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ResponseHeaderTimeout: 30 * time.Second,
	}, nil
}

// dial treats names under .localhost as loopback, as RFC 6761 asks and as git does.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	if host, port, err := net.SplitHostPort(address); err == nil && strings.HasSuffix(host, ".localhost") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	dialer := net.Dialer{Timeout: 10 * time.Second}
	return dialer.DialContext(ctx, network, address)
}

func (t *apiTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	// Credentials are added below the client that follows redirects, so one must not lead elsewhere.
	if req.URL.Scheme != t.api.Scheme || !strings.EqualFold(req.URL.Host, t.api.Host) {
		return nil, fmt.Errorf("GitHub's API is at %s, but the request is for %s; check github.api_url", t.api.Host, req.URL.Host)
	}
	for try := 1; ; try++ {
		resp, err := t.next.RoundTrip(req)
		if err == nil {
			resp.Body = timed(resp.Body)
			if limited := rateLimit(resp); limited != nil {
				resp.Body.Close()
				return nil, limited
			}
		}
		if failed := err != nil || resp.StatusCode >= 500; !failed || !repeatable(req) || try == maxTries {
			return resp, err
		}
		if err == nil {
			resp.Body.Close()
		}
		if err := sleep(req.Context(), retryPause*time.Duration(try)); err != nil {
			return nil, err
		}
		if req, err = rewound(req); err != nil {
			return nil, err
		}
	}
}

// timedBody is closed when its time is up, which fails a read that is waiting.
type timedBody struct {
	io.ReadCloser
	timer *time.Timer
}

func timed(body io.ReadCloser) timedBody {
	return timedBody{body, time.AfterFunc(bodyTime, func() { body.Close() })}
}

func (b timedBody) Close() error {
	b.timer.Stop()
	return b.ReadCloser.Close()
}

type readKey struct{}

// asRead marks a context's requests as changing nothing, although they are no GETs.
func asRead(ctx context.Context) context.Context { return context.WithValue(ctx, readKey{}, true) }

func isRead(req *http.Request) bool {
	return req.Method == http.MethodGet || req.Context().Value(readKey{}) != nil
}

// repeatable reports whether req reads, mints a token or revokes one.
func repeatable(req *http.Request) bool {
	return isRead(req) ||
		strings.HasSuffix(req.URL.Path, "/access_tokens") || strings.HasSuffix(req.URL.Path, "/installation/token")
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}
