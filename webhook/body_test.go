package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
)

type discard struct{}

func (discard) Accept(context.Context, Event) error { return nil }

// ping sends a body under the signature of a genuine one of the given size.
func ping(h http.Handler, size int, body io.Reader) (status int, message string) {
	genuine := "{}" + strings.Repeat(" ", size-2)
	if body == nil {
		body = strings.NewReader(genuine)
	}
	mac := hmac.New(sha256.New, []byte("secret"))
	mac.Write([]byte(genuine))
	req := httptest.NewRequest(http.MethodPost, "/", body)
	req.Header = http.Header{
		"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
		"X-Github-Event":      {"ping"}, "X-Github-Delivery": {"1"}, "Content-Type": {"application/json"},
	}
	answer := httptest.NewRecorder()
	h.ServeHTTP(answer, req)
	return answer.Code, answer.Body.String()
}

func TestUnverifiedBodiesShareBoundedMemory(t *testing.T) {
	t.Parallel()
	h := &handler{secrets: []string{"secret"}, sink: discard{}}
	var stalled sync.WaitGroup
	var writers []*io.PipeWriter
	for range 4 { // each comes to hold a buffer of 16 MiB
		body, w := io.Pipe()
		stalled.Go(func() { ping(h, 2, body) })
		if _, err := w.Write(make([]byte, 8<<20+1)); err != nil {
			t.Fatal(err)
		}
		writers = append(writers, w)
	}
	if status, message := ping(h, 1<<20, nil); status != http.StatusServiceUnavailable || !strings.Contains(message, "64 MiB") {
		t.Errorf("a large delivery got %d %s", status, message)
	}
	if status, message := ping(h, 60<<10, nil); status != http.StatusNoContent {
		t.Errorf("an ordinary delivery got %d %s", status, message)
	}
	for _, w := range writers {
		w.Close()
	}
	stalled.Wait()
	if status, message := ping(h, maxBody, nil); status != http.StatusNoContent || h.bodies.shared.Load() != 0 {
		t.Errorf("afterwards the largest delivery got %d %s, and %d bytes are held", status, message, h.bodies.shared.Load())
	}
}

func TestBodyThatMissesTheDeadlineIsNamed(t *testing.T) {
	t.Parallel()
	h := &handler{secrets: []string{"secret"}, sink: discard{}}
	if status, message := ping(h, 2, iotest.ErrReader(os.ErrDeadlineExceeded)); status != http.StatusRequestTimeout || !strings.Contains(message, "too slowly") {
		t.Errorf("got %d %s", status, message)
	}
}
