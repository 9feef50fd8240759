package agent

import (
	"bytes"
	"cmp"
	"unicode/utf8"
)

const (
	// maxDepth is how many levels of a JSON line are kept. Tools' inputs and outputs lie deeper.
	maxDepth = 3
	// maxLine bounds a line once it has been pruned. A longer one is dropped.
	maxLine = 4 << 20
	// ellipsis marks where text was cut.
	ellipsis = "…"
)

// jsonLines splits a stream into lines of JSON and prunes each as it passes, so that a line of any
// length can be decoded in bounded memory: strings are cut at about MaxSummary bytes, and arrays
// and objects below maxDepth are emptied. It does not check that a line is JSON.
type jsonLines struct {
	// emit receives each line, which is valid only during the call.
	emit func(line []byte)
	// extraDepth is how many levels are kept beyond maxDepth.
	extraDepth int
	// limit, if set, takes the place of maxLine.
	limit int

	line  []byte
	state lineState
}

type lineState struct {
	depth    int
	inString bool
	length   int  // bytes of the current string that have been seen
	cut      bool // the rest of the current string is being dropped
	escaped  bool // the last byte was the backslash that begins an escape
	hexLeft  int  // digits still to come in a \u escape
}

func (j *jsonLines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		text, ended := bytes.CutSuffix(part, []byte("\n"))
		for _, b := range text {
			if j.state.inString {
				j.stringByte(b)
			} else {
				j.structureByte(b)
			}
		}
		if ended {
			j.flush()
		}
	}
	return len(p), nil
}

// flush ends the current line.
func (j *jsonLines) flush() {
	if len(j.line) > 0 && len(j.line) < cmp.Or(j.limit, maxLine) {
		j.emit(j.line)
	}
	j.line, j.state = j.line[:0], lineState{}
}

func (j *jsonLines) structureByte(b byte) {
	s := &j.state
	if b == '}' || b == ']' {
		s.depth--
	}
	j.keep(b)
	switch b {
	case '{', '[':
		s.depth++
	case '"':
		*s = lineState{depth: s.depth, inString: true}
	}
}

func (j *jsonLines) stringByte(b byte) {
	s := &j.state
	switch {
	case s.escaped:
		s.escaped = false
		if b == 'u' {
			s.hexLeft = 4
		}
	case s.hexLeft > 0:
		s.hexLeft--
	case b == '"':
		s.inString, s.cut = false, false
	default:
		s.escaped = b == '\\'
		if !s.cut && s.length >= MaxSummary && utf8.RuneStart(b) {
			s.cut = true
			j.keep([]byte(ellipsis)...)
		}
	}
	s.length++
	if !s.cut {
		j.keep(b)
	}
}

func (j *jsonLines) keep(b ...byte) {
	if j.state.depth <= maxDepth+j.extraDepth && len(j.line) < cmp.Or(j.limit, maxLine) {
		j.line = append(j.line, b...)
	}
}
