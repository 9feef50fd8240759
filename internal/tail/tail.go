// Package tail keeps the end of a stream of any length, for an error message or a summary.
package tail

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// defaultLimit suits a program's standard error.
const defaultLimit = 4 << 10

// Buffer keeps the end of what is written to it. The zero value is ready. It is not safe for concurrent use.
type Buffer struct {
	// Limit is how many bytes are kept, or zero for 4 KiB. Set it before the first write.
	Limit int

	kept    []byte
	written int64
}

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.written += int64(len(p))
	if len(b.kept) > 2*b.limit() {
		b.kept = append(b.kept[:0], b.end(b.kept)...)
	}
	b.kept = append(b.kept, b.end(p)...)
	return len(p), nil
}

// String returns the end as [PlainText], after an ellipsis if there was more.
func (b *Buffer) String() string {
	text := b.end(b.kept)
	if b.written <= int64(b.limit()) {
		return PlainText(string(text))
	}
	for len(text) > 0 && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return "…" + PlainText(string(text))
}

func (b *Buffer) limit() int { return cmp.Or(b.Limit, defaultLimit) }

func (b *Buffer) end(p []byte) []byte { return p[max(0, len(p)-b.limit()):] }

// PlainText makes a program's output fit to store: valid UTF-8, trimmed, without NUL bytes, and no longer than it was.
func PlainText(s string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(s, "?"), "\x00", ""))
}
