package store

import (
	"context"
	"database/sql"
	"io"
	"sync"
	"time"
)

// Stream names a sequence of bytes that belongs to a session and is stored in chunks.
type Stream string

// A session's streams.
const (
	Transcript Stream = "transcript"
	Decisions  Stream = "decisions"
	Bundle     Stream = "bundle"
	// LFS is a tar file of the Git LFS objects that go with the bundle.
	LFS Stream = "lfs"
	// Setup is the output of what ran before the agent.
	Setup Stream = "setup"
)

const (
	chunkSize = 256 << 10
	// flushAfter is how far a stream that is being written may lag behind.
	flushAfter = time.Second
)

// Create empties a stream and returns its writer, which is safe for concurrent use. What was
// written is stored in full once Close has returned nil.
func (h *Hold) Create(ctx context.Context, stream Stream) (io.WriteCloser, error) {
	err := h.insist(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if err := h.save(ctx, tx); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM chunks WHERE session_id = $1 AND stream = $2`, h.ID, stream)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &chunkWriter{insert: func(seq int64, data []byte) error {
		return h.insist(ctx, func(ctx context.Context, tx *sql.Tx) error {
			if err := h.fence(ctx, tx); err != nil {
				return err
			}
			_, err := tx.ExecContext(ctx,
				`INSERT INTO chunks (session_id, stream, seq, data) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
				h.ID, stream, seq, data)
			return err
		})
	}}, nil
}

type chunkWriter struct {
	insert func(seq int64, data []byte) error

	mu      sync.Mutex
	pending []byte
	timer   *time.Timer
	seq     int64
	err     error
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	written := 0
	for w.err == nil && written < len(p) {
		n := min(len(p)-written, chunkSize-len(w.pending))
		w.pending = append(w.pending, p[written:written+n]...)
		written += n
		if len(w.pending) == chunkSize {
			w.flush()
		}
	}
	if w.pending != nil && w.timer == nil {
		w.timer = time.AfterFunc(flushAfter, func() { _ = w.Close() }) // the next call returns the error
	}
	return written, w.err
}

// Close stores what is pending and gives up the buffer, which a quiet session should not hold.
// Writing may go on afterwards.
func (w *chunkWriter) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
	w.pending = nil
	return w.err
}

func (w *chunkWriter) flush() {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if w.err == nil && len(w.pending) > 0 {
		w.err = w.insert(w.seq, w.pending)
		w.seq++
	}
	w.pending = w.pending[:0]
}

// Read returns a session's stream. It loads a chunk at a time, so a slow reader does not hold the
// database. After [io.EOF] it can be read again, for whatever has been written since.
func (s *Store) Read(ctx context.Context, session string, stream Stream) io.Reader {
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
func (s *Store) Chunk(ctx context.Context, session string, stream Stream, seq int64) (data []byte, err error) {
	err = s.db.QueryRowContext(ctx,
		`SELECT data FROM chunks WHERE session_id = $1 AND stream = $2 AND seq = $3`, session, stream, seq).Scan(&data)
	return data, ignoreNoRows(err)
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
