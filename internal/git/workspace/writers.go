package workspace

import (
	"bytes"
	"context"
	"io"
)

// prefix keeps the start of what is written to it.
type prefix struct {
	kept []byte
	room int
}

func (p *prefix) Write(data []byte) (int, error) {
	p.kept = append(p.kept, data[:min(len(data), p.room-len(p.kept))]...)
	return len(data), nil
}

// wholeLines returns what was kept, up to its last newline.
func (p *prefix) wholeLines() string {
	return string(p.kept[:bytes.LastIndexByte(p.kept, '\n')+1])
}

// cappedWriter fails with errTooLarge once more than room bytes have been offered to it.
type cappedWriter struct {
	to   io.Writer
	room int64
	err  error
}

func (w *cappedWriter) Write(p []byte) (n int, err error) {
	if w.room -= int64(len(p)); w.room < 0 {
		w.err = errTooLarge
	}
	if w.err == nil {
		n, w.err = w.to.Write(p)
	}
	return n, w.err
}

// stopOnError ends a command whose output can no longer be written.
type stopOnError struct {
	to   io.Writer
	stop context.CancelFunc
}

func (w stopOnError) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		w.stop()
	}
	return n, err
}
