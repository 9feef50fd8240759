package neo4j

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

const (
	tries      = 4
	firstPause = 200 * time.Millisecond
	// maxPause and tryTime keep a call within the minute that an agent waits for a tool.
	maxPause  = 5 * time.Second
	tryTime   = 10 * time.Second
	maxAnswer = 4 << 20
)

// Service is an account at Neo4j Agent Memory.
type Service struct {
	// URL is the root of the API, without a final slash.
	URL, Key string
	// Workspace is needed with an admin key only.
	Workspace string
	// Transport carries the requests. Redirects are not followed, so the key goes nowhere else.
	Transport http.RoundTripper
}

// statusError is an answer other than a success.
type statusError struct {
	status int
	said   string
	wait   time.Duration
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("the notes service answered %d %s (%.200q)", e.status, http.StatusText(e.status), e.said)
	switch e.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return text + "; the operator should check notes.neo4j_api_key, which expires after 90 days"
	case http.StatusRequestEntityTooLarge:
		return text + "; shorten the notes"
	case http.StatusTooManyRequests:
		return fmt.Sprintf("%s; try again in %s", text, max(e.wait, time.Second))
	default:
		return text
	}
}

// ask repeats a request that met a rate limit or an outage. Every write here is safe to repeat.
func ask[Answer any](ctx context.Context, s Service, method, path string, body []byte) (answer Answer, err error) {
	pause := firstPause
	for try := 1; ; try++ {
		var data []byte
		if data, err = s.try(ctx, method, path, body); err == nil {
			if err := json.Unmarshal(data, &answer); err != nil && len(data) > 0 {
				return answer, fmt.Errorf("the notes service sent an answer that cannot be read: %w", err)
			}
			return answer, nil
		}
		if refused, ok := errors.AsType[*statusError](err); ok {
			if refused.status != http.StatusTooManyRequests && refused.status < http.StatusInternalServerError {
				return answer, err
			}
			pause = max(pause, refused.wait)
		}
		if try == tries || pause > maxPause {
			return answer, err
		}
		select {
		case <-ctx.Done():
			return answer, err
		case <-time.After(pause):
			pause = firstPause << try
		}
	}
}

func (s Service) try(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	ctx, stop := context.WithTimeout(ctx, tryTime)
	defer stop()
	req, err := http.NewRequestWithContext(ctx, method, s.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+s.Key)
	if s.Workspace != "" {
		req.Header.Set("X-Workspace-Id", s.Workspace)
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := s.Transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("the notes service cannot be reached: %w", err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, fmt.Errorf("the notes service's answer broke off: %w", err)
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return data, nil
	}
	var said struct{ Error string }
	_ = json.Unmarshal(data, &said) // A proxy's error page has no such field.
	return nil, &statusError{status: resp.StatusCode, said: said.Error, wait: retryAfter(resp.Header.Get("Retry-After"))}
}

func retryAfter(value string) time.Duration {
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at).Round(time.Second)
	}
	seconds, _ := strconv.ParseInt(value, 10, 32) // Anything else asks for no wait.
	return time.Duration(seconds) * time.Second
}

func encode[T message | conversation](value T) []byte {
	data, _ := json.Marshal(value) // Strings always encode.
	return data
}
