package store

import (
	"bytes"
	"context"
	"database/sql"
	"io"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/record"
)

const (
	chunkSize = 256 << 10
	// flushAfter is how far a stream that is being written may lag behind.
	flushAfter = time.Second
	// usualBacklog is how much a stream keeps in memory, and maxBacklog how much while the store is stalled or away. Then a write waits.
	usualBacklog = chunkSize
	maxBacklog   = 8 << 20
)

// Create empties a stream and returns its writer, which is safe for concurrent use and stores in the
// background. What was written is stored in full once Close has returned nil.
func (l *Lease) Create(stream record.Stream) (io.WriteCloser, error) {
	if err := l.Delete(stream); err != nil {
		return nil, err
	}
	return l.writer(stream, 0), nil
}

// Append is [Lease.Create] for a stream that goes on from what it holds, and returns the size of that.
func (l *Lease) Append(stream record.Stream) (_ io.WriteCloser, size int64, err error) {
	var chunks int64
	err = l.write(l.store.atomically, func(ctx context.Context, tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, `SELECT count(*), coalesce(sum(length(data)), 0) FROM chunks WHERE session_id = $1 AND stream = $2`,
			l.id, stream).Scan(&chunks, &size)
	})
	return l.writer(stream, chunks), size, err
}

func (l *Lease) writer(stream record.Stream, next int64) *chunkWriter {
	w := &chunkWriter{seq: next, insert: func(seq int64, data []byte) error {
		return l.writeChunks(`INSERT INTO chunks (session_id, stream, seq, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, l.id, stream, seq, data)
	}}
	w.changed = sync.NewCond(&w.mu)
	return w
}

// Delete empties a stream.
func (l *Lease) Delete(stream record.Stream) error {
	return l.writeChunks(`DELETE FROM chunks WHERE session_id = $1 AND stream = $2`, l.id, stream)
}

func (l *Lease) writeChunks(statement string, args ...any) error {
	return l.write(l.store.atomically, func(ctx context.Context, tx *sql.Tx) error {
		err := l.fence(ctx, tx)
		if err == nil {
			_, err = tx.ExecContext(ctx, statement, args...)
		}
		return err
	})
}

// chunkWriter has neither a goroutine nor a buffer while it is idle.
type chunkWriter struct {
	insert func(seq int64, data []byte) error

	mu      sync.Mutex
	changed *sync.Cond
	backlog bytes.Buffer
	// timer starts a flush, and is nil unless one is yet to start or is going on.
	timer *time.Timer
	// stalled says that the chunk on its way has taken longer than flushAfter.
	stalled bool
	seq     int64
	err     error
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.err == nil && (w.backlog.Len() >= maxBacklog || w.backlog.Len() >= usualBacklog && !w.stalled) {
		w.changed.Wait()
	}
	if w.err != nil {
		return 0, w.err
	}
	w.backlog.Write(p)
	if w.timer == nil {
		w.timer = time.AfterFunc(flushAfter, w.flush)
	}
	if w.backlog.Len() >= chunkSize {
		w.hurry()
	}
	return len(p), nil
}

// Close waits until the backlog is stored.
func (w *chunkWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.timer != nil {
		w.hurry()
		w.changed.Wait()
	}
	return w.err
}

// hurry starts at once a flush that is yet to start.
func (w *chunkWriter) hurry() {
	if w.timer.Stop() {
		go w.flush()
	}
}

func (w *chunkWriter) stall(seq int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.seq == seq {
		w.stalled = true
		w.changed.Broadcast()
	}
}

func (w *chunkWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.err == nil && w.backlog.Len() > 0 {
		seq, chunk := w.seq, bytes.Clone(w.backlog.Next(chunkSize))
		w.mu.Unlock()
		stall := time.AfterFunc(flushAfter, func() { w.stall(seq) })
		err := w.insert(seq, chunk)
		stall.Stop()
		w.mu.Lock()
		w.seq, w.err, w.stalled = seq+1, err, false
		w.changed.Broadcast()
	}
	w.backlog, w.timer = bytes.Buffer{}, nil
	w.changed.Broadcast()
}

// Read returns a session's stream. It loads a chunk at a time, so a slow reader does not hold the
// database. After [io.EOF] it can be read again, for whatever has been written since.
func (s Streams) Read(ctx context.Context, session string, stream record.Stream) io.Reader {
	return &chunkReader{load: func(seq int64) ([]byte, error) {
		data, err := s.Chunk(ctx, session, stream, seq)
		if data == nil && err == nil {
			err = io.EOF
		}
		return data, err
	}}
}

// Chunk returns one of the pieces in which a stream is stored, counting from zero, or nil if there is
// no such piece yet. A piece never changes until its stream is created anew.
func (s Streams) Chunk(ctx context.Context, session string, stream record.Stream, seq int64) (data []byte, err error) {
	err = s.db.QueryRowContext(ctx,
		`SELECT data FROM chunks WHERE session_id = $1 AND stream = $2 AND seq = $3`, session, stream, seq).Scan(&data)
	return data, ignoreNoRows(err)
}

// Chunks returns how many pieces a stream has so far.
func (s Streams) Chunks(ctx context.Context, session string, stream record.Stream) (n int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT count(*) FROM chunks WHERE session_id = $1 AND stream = $2`, session, stream).Scan(&n)
	return n, err
}

type chunkReader struct {
	load   func(seq int64) ([]byte, error)
	seq    int64
	unread []byte
}

func (r *chunkReader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if r.unread, err = r.load(r.seq); err != nil {
			return 0, err
		}
		r.seq++
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
