// Package markdown turns other people's text into GitHub-flavoured Markdown that shows the text
// and does nothing else: it starts no section, breaks no table, mentions nobody, links only to
// the [Hosts] that it is given, loads no image, closes no issue and holds no [Marker].
//
// GitHub finds mentions and references after it has undone backslash escapes, so those are broken
// with a zero-width space instead.
package markdown

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	zeroWidthSpace = "\u200b"
	// maxTitle is GitHub's limit in characters, which is also safe to count in bytes.
	maxTitle = 256
)

var (
	// active matches up to the point at which a mention, a reference, a URL, an alert or a formula
	// is broken.
	active     = regexp.MustCompile(`(?i)@|#\d|gh-\d|://|www\.|\[!|\$`)
	listNumber = regexp.MustCompile(`^\d+[.)]`)
)

// Text returns s as one line of inline text. It is safe in a table cell.
func Text(s string) string { return escape(oneLine(s)) }

// Title returns s as the title of a pull request or a check run. A title is not Markdown, but it
// can mention people and, once it is a merge commit's message, close issues.
func Title(s string) string {
	return Truncate(defuse(oneLine(Truncate(s, 16*maxTitle))), maxTitle)
}

// Link returns a link to an http or https URL, or just the label for any other.
// The label is Markdown.
func Link(label, url string) string {
	if !strings.HasPrefix(url, "https://") && !strings.HasPrefix(url, "http://") {
		return label
	}
	return "[" + label + "](" + encodeAddress(url) + ")"
}

// encodeAddress leaves nothing in an address that could end a link or a table's cell.
func encodeAddress(url string) string {
	const hex = "0123456789ABCDEF"
	var b strings.Builder
	for _, c := range []byte(url) {
		if c <= ' ' || c > '~' || strings.IndexByte("()<>\\|`\"", c) >= 0 {
			b.Write([]byte{'%', hex[c>>4], hex[c&15]})
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

// Truncate returns s if it has at most limit bytes, and otherwise its start and an ellipsis within
// that limit, cut on a character boundary. Truncate text before it becomes Markdown, never after.
func Truncate(s string, limit int) string {
	const ellipsis = "…"
	if len(s) <= limit {
		return s
	}
	if limit < len(ellipsis) {
		return ""
	}
	end := limit - len(ellipsis)
	for back := 1; back < utf8.UTFMax && end > 0 && !utf8.RuneStart(s[end]); back++ {
		end--
	}
	return s[:end] + ellipsis
}

// oneLine drops what cannot be seen and leaves single spaces between words.
func oneLine(s string) string { return strings.Join(strings.Fields(legible(s)), " ") }

// legible turns every kind of space into a plain one, replaces invalid UTF-8 and drops control and
// formatting characters, except joiners and whatever else a script or an emoji needs.
func legible(s string) string {
	return MapFunc(colour.ReplaceAllString(s, ""), func(r rune) string {
		switch {
		case unicode.IsSpace(r):
			return " "
		case unseen(r) && !joiner(r):
			return ""
		}
		return string(r)
	})
}

func unseen(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }

func joiner(r rune) bool { return r == '\u200c' || r == '\u200d' }

// defuse breaks everything in plain text that GitHub would act on.
func defuse(s string) string {
	return active.ReplaceAllStringFunc(Inert(s), func(match string) string {
		if match == "@" {
			return match + zeroWidthSpace
		}
		last := len(match) - 1
		return match[:last] + zeroWidthSpace + match[last:]
	})
}

// escape makes legible text literal, wherever on a line it stands.
func escape(s string) string {
	s = defuse(s)
	start := len(s) - len(strings.TrimLeft(s, " "))
	listMark := start + len(listNumber.FindString(s[start:])) - 1
	var b strings.Builder
	for i := range len(s) {
		c := s[i]
		switch {
		case strings.IndexByte("\\`*[]<>&|~", c) >= 0,
			c == '_' && (i == 0 || i+1 == len(s) || !alphanumeric(s[i-1]) || !alphanumeric(s[i+1])),
			i == start && strings.IndexByte("#+-=:", c) >= 0,
			i == listMark && i > start,
			c == '!' && i == len(s)-1: // a link that followed would be an image
			b.WriteByte('\\')
		}
		b.WriteByte(c)
	}
	return b.String()
}

func alphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
