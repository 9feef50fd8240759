package web

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
)

const (
	// maxLine is where a line is broken, so that one without end cannot fill the memory.
	maxLine = 4 << 20
	// maxScan is how much of a stream one request reads.
	maxScan = 16 << 20
)

// position is the start of a line in a stream.
type position struct {
	chunk  int64
	offset int
}

func (p position) String() string { return fmt.Sprintf("%d.%d", p.chunk, p.offset) }

// position returns the one that a parameter names, or the start.
func (req *request) position(name string) (p position, err error) {
	if text := req.param(name); text != "" {
		_, err = fmt.Sscanf(text, "%d.%d", &p.chunk, &p.offset)
	}
	if err != nil || p.chunk < 0 || p.offset < 0 {
		return p, &problem{http.StatusBadRequest, "There is no such place in the log", "Remove " + name + "= from the address."}
	}
	return p, nil
}

// chunks loads one of a stream's pieces, or nil past the last.
type chunks func(seq int64) ([]byte, error)

// scan hands take each line from a position on, without its newline, until take has had enough. A last
// line that lacks one waits for it unless the stream is complete. It returns where to go on, and
// whether it stopped before the end.
func (load chunks) scan(from position, complete bool, take func(line []byte) (enough bool)) (next position, more bool, err error) {
	var line []byte
	var enough bool
	next = from
	for at, read := from, 0; ; at = (position{chunk: at.chunk + 1}) {
		data, err := load(at.chunk)
		if err != nil {
			return next, false, err
		}
		if data == nil {
			if complete && len(line) > 0 {
				take(line)
				next = at
			}
			return next, false, nil
		}
		for part := range bytes.Lines(data[min(at.offset, len(data)):]) {
			if enough {
				return next, true, nil
			}
			at.offset, read = at.offset+len(part), read+len(part)
			text, ended := bytes.CutSuffix(part, []byte("\n"))
			if line = append(line, text...); ended || len(line) >= maxLine {
				enough = take(line) || read >= maxScan
				line, next = line[:0], at
			}
		}
	}
}

// until returns the part of the stream that comes before a position.
func (load chunks) until(end position) chunks {
	return func(seq int64) ([]byte, error) {
		if seq > end.chunk {
			return nil, nil
		}
		data, err := load(seq)
		if seq == end.chunk {
			data = data[:min(end.offset, len(data))]
		}
		return data, err
	}
}

// rewind hands take the lines before a position, last first, and returns where the one starts with which take
// had enough. It goes back no further than one scan reads.
func (load chunks) rewind(to position, take func(line []byte) (enough bool)) (position, error) {
	var line []byte
	load = load.until(to)
	for seq, read := to.chunk, 0; seq >= 0; seq-- {
		data, err := load(seq)
		if err != nil {
			return position{}, err
		}
		for len(data) > 0 {
			before := data
			if len(line) == 0 { // The last byte is the line's own newline.
				before = data[:len(data)-1]
			}
			start := bytes.LastIndexByte(before, '\n') + 1
			line, data = slices.Concat(data[start:], line), data[:start]
			if start == 0 && len(line) < maxLine {
				break
			}
			if read += len(line); take(bytes.TrimSuffix(line, []byte("\n"))) || read >= maxScan/2 {
				return position{seq, start}, nil
			}
			line = nil
		}
	}
	return position{}, nil
}
