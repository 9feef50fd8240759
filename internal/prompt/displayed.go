package prompt

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

// maxSource is the most bytes that GitHub accepts in a comment.
const maxSource = 256 << 10

const unreadable = "[left out: too large or too deeply nested to check for hidden text]"

// displayed returns what a person sees of a body on GitHub, as plain Markdown.
//
// It goes the way that the body goes to that person, through a Markdown renderer and an HTML
// parser, and keeps the text that comes out. Whatever does not (comments, attributes, link
// definitions, surplus table cells) is gone without having to be recognised. A body is never cut
// first, since half of a hidden construct is visible text.
func displayed(body string) string {
	if len(body) > maxSource {
		return unreadable
	}
	md := goldmark.New(
		goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.TaskList, extension.Footnote),
		goldmark.WithRendererOptions(renderer.WithUnsafe()),
	)
	var page bytes.Buffer
	if err := md.Convert([]byte(newlines(body)), &page); err != nil {
		return unreadable
	}
	root, err := html.Parse(&page)
	if err != nil {
		return unreadable
	}
	return content(root)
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
