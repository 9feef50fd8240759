// Package secret finds real credentials in text and streams, and takes them out.
//
// A value is recognised as it is, escaped for JSON or a URL, and inside base64 of either alphabet.
// That catches echoes and accidents; it cannot catch a value that someone disguises on purpose.
package secret

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

const chunkBytes = 32 << 10

// Set holds real values. The zero value is empty and ready; all methods are safe for concurrent use.
type Set struct {
	mu     sync.RWMutex
	values []string
	forms  forms // only ever appended to, so a reader may keep using an earlier slice
}

// NewSet returns a set of the given values.
func NewSet(values ...string) *Set {
	s := &Set{}
	s.Add(values...)
	return s
}

// Add puts values in the set, for streams that are already open too. Space around a value is no
// part of it, and empty values are ignored.
func (s *Set) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" && !slices.Contains(s.values, value) {
			s.values = append(s.values, value)
			s.forms = append(s.forms, formsOf(value)...)
		}
	}
}

// Clone returns a set that starts with the same values and grows apart, so that a session's
// tokens need not pile up in the service's set.
func (s *Set) Clone() *Set {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return &Set{values: slices.Clone(s.values), forms: slices.Clone(s.forms)}
}

// Redact returns text with [Mask] in place of every secret.
func (s *Set) Redact(text string) string {
	r := redactor{set: s}
	return string(r.redact(nil, []byte(text), true))
}

// Scan says whether r holds a secret, even one that is wrapped over several lines, as base64 often is.
// It reads in bounded memory and stops at the first.
func (s *Set) Scan(r io.Reader) (found bool, err error) {
	var unwrapped forms
	longest := 0
	for _, form := range s.snapshot() {
		unwrapped = append(unwrapped, appendUnwrapped(nil, form))
		longest = max(longest, len(form))
	}
	var window []byte
	chunk := make([]byte, chunkBytes)
	for {
		n, err := r.Read(chunk)
		window = appendUnwrapped(window, chunk[:n])
		switch {
		case len(unwrapped.find(window)) > 0:
			return true, nil
		case errors.Is(err, io.EOF):
			return false, nil
		case err != nil:
			return false, err
		}
		window = append(window[:0], window[max(0, len(window)-longest):]...)
	}
}

func (s *Set) snapshot() forms {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.forms
}

// appendUnwrapped appends text without its line endings.
func appendUnwrapped(dst, text []byte) []byte {
	for line := range bytes.Lines(text) {
		dst = append(dst, bytes.TrimRight(line, "\r\n")...)
	}
	return dst
}
