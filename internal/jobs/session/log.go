package session

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/store"
)

// maxLog bounds each of a session's logs.
const maxLog = 64 << 20

// logs are a turn's open logs. The caller must close them.
type logs struct {
	lease *store.Lease
	open  []io.Closer
}

// create returns the writer of a log, which goes on from the earlier turns' and is safe for concurrent use.
func (l *logs) create(stream record.Stream) (io.Writer, error) {
	w, size, err := l.lease.Append(stream)
	if err != nil {
		return nil, err
	}
	l.open = append(l.open, w)
	log := &boundedLog{Writer: w, name: stream, room: maxLog - int(size)}
	if size > 0 && stream == record.TranscriptStream { // The last turn's may end in the middle of a line.
		fmt.Fprintf(log, "\n--- turn %d ---\n", l.lease.Session.Run.Turns)
	}
	return log, nil
}

func (l *logs) close(ctx context.Context) {
	for _, log := range l.open {
		if err := log.Close(); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("one of the session's logs is incomplete")
		}
	}
}

// boundedLog drops every write from the first that does not fit, and says so in a last line.
type boundedLog struct {
	io.Writer
	name record.Stream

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
		return l.Writer.Write(p)
	}
	_, err := fmt.Fprintf(l.Writer, "\n{\"cut\":\"the %s reached its limit of %d MiB\"}\n", l.name, maxLog>>20)
	return len(p), err
}
