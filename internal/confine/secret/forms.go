package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

const (
	// minEncodedBytes keeps the base64 of a tiny value from matching ordinary text.
	minEncodedBytes = 6
	// anchorBytes is short enough for the vectorised path of bytes.Index.
	anchorBytes = 16
)

// forms are the byte strings by which secrets are recognised.
type forms [][]byte

// span is the half-open range of a match.
type span struct{ start, end int }

func formsOf(value string) forms {
	spellings := []string{value, url.QueryEscape(value), url.PathEscape(value), jsonEscape(value, true), jsonEscape(value, false)}
	spellings = append(spellings, strings.ReplaceAll(jsonEscape(value, false), "/", `\/`))
	for offset := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			if core := base64Core(encoding, value, offset); len(core) >= minEncodedBytes {
				spellings = append(spellings, core)
			}
		}
	}
	slices.Sort(spellings)
	var f forms
	for _, spelling := range slices.Compact(spellings) {
		f = append(f, []byte(spelling))
	}
	return f
}

func jsonEscape(value string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(value) // a string always encodes
	return strings.TrimSuffix(quoted.String()[1:], "\"\n")
}

// base64Core returns the characters that value alone determines when it is encoded after offset
// other bytes. Those at either end share bits with their neighbours.
func base64Core(encoding *base64.Encoding, value string, offset int) string {
	encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
	return encoded[(offset*8+5)/6 : (offset+len(value))*8/6]
}

// find returns every match in text, overlapping ones too, ordered by start.
func (f forms) find(text []byte) []span {
	var spans []span
	for _, form := range f {
		anchor := form[:min(len(form), anchorBytes)]
		for at := 0; ; at++ {
			i := bytes.Index(text[at:], anchor)
			if i < 0 {
				break
			}
			if at += i; bytes.HasPrefix(text[at:], form) {
				spans = append(spans, span{at, at + len(form)})
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// undecided returns where the longest tail of text starts that more input could turn into a match.
func (f forms) undecided(text []byte) int {
	first := len(text)
	for _, form := range f {
		for at := max(0, len(text)-len(form)+1); at < first; at++ {
			if text[at] == form[0] && bytes.HasPrefix(form, text[at:]) {
				first = at
			}
		}
	}
	return first
}
