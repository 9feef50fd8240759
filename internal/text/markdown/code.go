package markdown

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var (
	colour  = regexp.MustCompile("\x1b\\[[0-9;]*m")
	closing = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:]*(?:[\w./-]*#\d|gh-\d|https?://\S*/(?:issues|pull)/\d)`)
)

// Code returns s as an inline code span. Characters that cannot be seen are spelt out as in a Go
// string, so that two names which differ also look different. In a table, use [Row].
func Code(s string) string {
	s = withoutMarker(Visible(s))
	if strings.TrimSpace(s) == "" {
		return "` `"
	}
	if strings.ContainsAny(s[:1]+s[len(s)-1:], "` ") {
		s = " " + s + " "
	}
	fence := Fence(s, 1)
	return fence + s + fence
}

// Block returns s as a fenced code block, without a final newline. The language must be a
// constant: GitHub draws some languages instead of showing them.
func Block(language, s string) string {
	s = strings.ReplaceAll(colour.ReplaceAllString(s, ""), "\r\n", "\n")
	s = withoutMarker(spellOut(strings.TrimRight(s, "\n"), "\n\t"))
	fence := Fence(s, 3)
	return fence + language + "\n" + s + "\n" + fence
}

// Row returns one row of a table, without a final newline. Its cells are inline Markdown.
func Row(cells ...string) string {
	var b strings.Builder
	for _, cell := range cells {
		b.WriteString("| " + escapePipes(cell) + " ")
	}
	return b.String() + "|"
}

// Header returns the two rows that start a table, without a final newline.
func Header(cells ...string) string {
	return Row(cells...) + "\n" + strings.Repeat("|---", len(cells)) + "|"
}

// escapePipes escapes the pipes in code spans, which end a cell like any other. [Text] has escaped
// its own.
func escapePipes(cell string) string {
	var b strings.Builder
	for i := range len(cell) {
		if cell[i] == '|' && (i == 0 || cell[i-1] != '\\') {
			b.WriteByte('\\')
		}
		b.WriteByte(cell[i])
	}
	return b.String()
}

// Visible returns s as plain text on one line, with invalid UTF-8 replaced and with control and
// formatting characters spelt out, unless they shape the text around them. It is safe to print on a terminal.
func Visible(s string) string { return spellOut(s, "") }

func spellOut(s, keep string) string {
	return MapFunc(s, func(r rune) string {
		if unseen(r) && !strings.ContainsRune(keep, r) {
			return strings.Trim(strconv.QuoteRuneToASCII(r), "'")
		}
		return string(r)
	})
}

// withoutMarker breaks a [Marker], which counts even inside code because it is read from the source.
func withoutMarker(s string) string {
	return strings.ReplaceAll(s, markerStart, "<"+zeroWidthSpace+markerStart[1:])
}

// Inert breaks markers and closing keywords in Markdown, code included. That is for a description, which may
// become a squashed commit's message.
func Inert(s string) string {
	s = withoutMarker(s)
	for closing.MatchString(s) { // one match can cover the start of another
		s = closing.ReplaceAllStringFunc(s, func(match string) string {
			return match[:1] + zeroWidthSpace + match[1:]
		})
	}
	return s
}

const markerStart = "<!-- paddock:"

// Marker returns an HTML comment that stands for key. No other function here can produce one.
func Marker(key string) string { return markerStart + url.QueryEscape(key) + " -->" }

// Fence returns at least least backticks, and more than code has in a row.
func Fence(code string, least int) string {
	run := 0
	for i := range len(code) {
		if run++; code[i] != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
