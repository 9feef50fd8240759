package guard

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"slices"
	"time"
)

const (
	// maxBodyBytes is twice GitHub's longest comment.
	maxBodyBytes = 512 << 10
	bodyTimeout  = 30 * time.Second
)

// requestBody reads a request's body within limits, and replaces it with what was checked.
type requestBody struct {
	out        *http.Request
	controller *http.ResponseController
	// inMemory bounds how many bodies are kept in memory at once.
	inMemory semaphore
	cleanups []func()
}

// readJSON consumes the request's body, which must be one JSON object.
func (b *requestBody) readJSON() ([]byte, fields, error) {
	if err := b.acquire(b.inMemory); err != nil {
		return nil, nil, err
	}
	defer b.readWithin(bodyTimeout)()
	body, err := io.ReadAll(io.LimitReader(b.out.Body, maxBodyBytes+1))
	if err != nil {
		return nil, nil, err
	}
	if len(body) > maxBodyBytes {
		return nil, nil, deny(ruleUnreadable, "the body is over %d KiB; send less", maxBodyBytes>>10)
	}
	given, err := parseFields(body)
	if err != nil {
		return nil, nil, deny(ruleUnreadable, "the body must be one JSON object: %v", err)
	}
	return body, given, nil
}

func (b *requestBody) sendJSON(body []byte) {
	b.send("application/json", bytes.NewReader(body), int64(len(body)))
}

// send replaces the request's body, and whatever told GitHub how to read the old one.
func (b *requestBody) send(contentType string, body io.Reader, length int64) {
	b.out.Body, b.out.ContentLength = io.NopCloser(body), length
	b.out.TransferEncoding, b.out.Trailer = nil, nil
	b.out.Header.Set("Content-Type", contentType)
	b.out.Header.Del("Content-Encoding")
	b.out.Header.Del("Expect")
}

// acquire takes one unit of a semaphore until close.
func (b *requestBody) acquire(slots semaphore) error {
	select {
	case slots <- struct{}{}:
		b.cleanups = append(b.cleanups, func() { <-slots })
		return nil
	case <-b.out.Context().Done():
		return b.out.Context().Err()
	}
}

// readWithin keeps a slow client from keeping a semaphore for longer than timeout, until reset is called.
func (b *requestBody) readWithin(timeout time.Duration) (reset func()) {
	_ = b.controller.SetReadDeadline(time.Now().Add(timeout))
	return func() { _ = b.controller.SetReadDeadline(time.Time{}) }
}

// spoolPack copies a pack to a file in dir, which lasts until close.
func (b *requestBody) spoolPack(dir string, body io.Reader) (io.ReaderAt, int64, error) {
	file, err := os.CreateTemp(dir, "push-")
	if err != nil {
		return nil, 0, err
	}
	b.cleanups = append(b.cleanups, func() { _ = file.Close() })
	// Without a name, the file can be neither changed after its check nor left behind.
	if err := os.Remove(file.Name()); err != nil {
		return nil, 0, err
	}
	size, err := io.Copy(file, io.LimitReader(body, maxPackBytes+1))
	if size > maxPackBytes {
		return nil, 0, deny(rulePushCheck, "the push is over %d MiB; leave large files out", maxPackBytes>>20)
	}
	return file, size, err
}

// close releases the semaphores and files that the request has taken.
func (b *requestBody) close() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
}
