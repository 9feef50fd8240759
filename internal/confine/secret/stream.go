package secret

import (
	"errors"
	"io"
	"sync"
)

// Writer returns a writer that redacts on the way to w, wherever the writes are split. It holds
// back only a tail that could be the start of a secret; Close writes that out and leaves w open.
// It is safe for concurrent use.
func (s *Set) Writer(w io.Writer) io.WriteCloser {
	return &writer{redactor: redactor{set: s}, dst: w}
}

// Reader returns a reader that redacts r, and holds back as little as [Set.Writer] does.
func (s *Set) Reader(r io.Reader) io.Reader {
	return &reader{redactor: redactor{set: s}, src: r}
}

// redactor redacts a stream chunk by chunk, with the same result as if it came in one piece.
type redactor struct {
	set  *Set
	held []byte
	// masked counts the leading bytes of held for which a Mask has already gone out.
	masked int
}

// redact appends to out what chunk makes safe to release: everything, if it is the last.
func (r *redactor) redact(out, chunk []byte, last bool) []byte {
	text := chunk
	if len(r.held) > 0 {
		r.held = append(r.held, chunk...)
		text = r.held
	}
	forms := r.set.snapshot()
	release := len(text)
	if !last {
		release = forms.undecided(text)
	}
	done := r.masked
	for _, match := range forms.find(text) {
		if match.start >= release {
			break
		}
		if match.start >= done {
			out = append(append(out, text[done:match.start]...), Mask...)
		}
		done = max(done, match.end)
	}
	if done < release {
		out = append(out, text[done:release]...)
	}
	r.held, r.masked = append(r.held[:0], text[release:]...), max(0, done-release)
	return out
}

type writer struct {
	mu sync.Mutex
	redactor
	dst io.Writer
	out []byte
}

func (w *writer) Write(p []byte) (int, error) {
	if err := w.write(p, false); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error {
	return w.write(nil, true)
}

func (w *writer) write(p []byte, last bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out = w.redact(w.out[:0], p, last); len(w.out) == 0 {
		return nil
	}
	_, err := w.dst.Write(w.out)
	return err
}

type reader struct {
	redactor
	src   io.Reader
	out   []byte
	ready []byte // the unread end of out
	err   error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.src.Read(p)
		// A stream that breaks off keeps its held tail, which may be most of a secret.
		r.out = r.redact(r.out[:0], p[:n], errors.Is(r.err, io.EOF))
		r.ready = r.out
	}
	n := copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}
