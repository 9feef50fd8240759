package prompt

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/paddock-app/paddock/internal/markdown"
)

const (
	// maxSource is GitHub's stated limit on a body, in characters.
	maxSource = 65536
	// maxRendered bounds a body's HTML, in which one link definition can be repeated without end.
	maxRendered = 2 << 20
)

const unreadable = "[left out: too large or too deeply nested to check for hidden text]"

// displayed returns what a person sees of a body on GitHub, as plain Markdown.
//
// It goes the way that the body goes to that person, through a Markdown renderer and an HTML
// parser, and keeps the text that comes out. Whatever does not (comments, attributes, link
// definitions, surplus table cells) is gone without having to be recognised. A body is never cut
// first, since half of a hidden construct is visible text.
func displayed(body string) string {
	body = newlines(body)
	if utf8.RuneCountInString(body) > maxSource || markdown.Sprawls(body) {
		return unreadable
	}
	md := goldmark.New(
		goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList, extension.Footnote),
		goldmark.WithRendererOptions(renderer.WithUnsafe()),
	)
	var page boundedBuffer
	if err := md.Convert([]byte(body), &page); err != nil {
		return unreadable
	}
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return unreadable
	}
	return content(root)
}

// boundedBuffer is a writer that holds at most [maxRendered] bytes.
type boundedBuffer []byte

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxRendered {
		return 0, bytes.ErrTooLarge
	}
	*b = append(*b, p...)
	return len(p), nil
}

func newlines(s string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s) }

// line returns plain text, such as a title, on one line and without invisible characters.
func line(s string) string { return strings.Join(strings.Fields(visible(s)), " ") }

// visible drops the characters that take no room on a screen, and replaces invalid UTF-8.
func visible(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf,
			unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, s)
}
