package session

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/paddock-app/paddock/internal/store"
)

// maxRecord bounds a session's transcript, and its decision log.
const maxRecord = 64 << 20

// record returns the writer of one of the session's logs. It is safe for concurrent use.
func (s *session) record(ctx context.Context, stream store.Stream) (io.WriteCloser, error) {
	// The end of a log is worth most when the service is stopping.
	w, err := s.Create(context.WithoutCancel(ctx), stream)
	if err != nil {
		return nil, err
	}
	return &boundedLog{WriteCloser: w, name: stream, room: maxRecord}, nil
}

// boundedLog drops every write from the first that does not fit, and says so in a last line.
type boundedLog struct {
	io.WriteCloser
	name store.Stream

	mu   sync.Mutex
	room int
}

func (l *boundedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.room < 0 {
		return len(p), nil
	}
	if l.room -= len(p); l.room >= 0 {
		return l.WriteCloser.Write(p)
	}
	_, err := fmt.Fprintf(l.WriteCloser, "\n{\"cut\":\"the %s reached its limit of %d MiB\"}\n", l.name, maxRecord>>20)
	return len(p), err
}
