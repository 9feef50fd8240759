package agent

import (
	"strings"
	"unicode/utf8"
)

// Tail keeps the end of a stream. The zero value is ready.
type Tail struct {
	kept    []byte
	written int64
}

func (t *Tail) Write(p []byte) (int, error) {
	t.written += int64(len(p))
	if len(t.kept) > 2*maxSummary {
		t.kept = append(t.kept[:0], end(t.kept)...)
	}
	t.kept = append(t.kept, end(p)...)
	return len(p), nil
}

// String returns the end as valid UTF-8, after an ellipsis if there was more.
func (t *Tail) String() string {
	text := end(t.kept)
	if t.written <= maxSummary {
		return plainText(string(text))
	}
	for len(text) > 0 && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	return ellipsis + plainText(string(text))
}

func end(p []byte) []byte {
	return p[max(0, len(p)-maxSummary):]
}

// plainText makes arbitrary output fit to store, without making it longer.
func plainText(s string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.ToValidUTF8(s, "?"), "\x00", ""))
}
