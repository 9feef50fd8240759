package webhook

import (
	"errors"
	"io"
	"net/http"
	"sync/atomic"
)

const (
	// maxBody is the size of the largest delivery that GitHub sends.
	maxBody = 25 << 20
	// A body must be read whole before its signature says who sent it. Each may take ownBytes, which
	// is enough for nearly every delivery, and larger ones share sharedBytes between them.
	ownBytes    = 64 << 10
	sharedBytes = 64 << 20
)

var (
	errTooLarge = errors.New("the body is over 25 MB")
	errCrowded  = errors.New("large bodies are using all of the 64 MiB that they may; redeliver it later")
)

// bodies bounds the memory that requests hold.
type bodies struct {
	shared atomic.Int64
}

// read returns a request's body. Memory is taken as bytes arrive, not as the request promises them.
// The caller must call release, even after an error.
func (b *bodies) read(r *http.Request) (body []byte, release func(), err error) {
	var taken int64
	release = func() { b.shared.Add(-taken) }
	// The byte to spare is where the end shows.
	most := int64(maxBody + 1)
	if r.ContentLength >= 0 {
		most = min(most, r.ContentLength+1)
	}
	body = make([]byte, 0, min(most, ownBytes))
	for {
		n, err := r.Body.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case int64(len(body)) == most:
			return nil, release, errTooLarge
		case errors.Is(err, io.EOF):
			return body, release, nil
		case err != nil:
			return nil, release, err
		case len(body) < cap(body):
			continue
		}
		more := min(int64(len(body)), most-int64(len(body)))
		if taken += more; b.shared.Add(more) > sharedBytes {
			return nil, release, errCrowded
		}
		body = append(make([]byte, 0, int64(len(body))+more), body...)
	}
}
