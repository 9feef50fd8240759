package prompt

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

// maxSource is GitHub's stated limit on a body, in characters.
const maxSource = 65536

// What each byte of a body may turn into. With [markdown.Parse], these keep the cost of any body
// proportional to its length.
const (
	// htmlPerByte is needed because one link definition can be repeated without end.
	htmlPerByte = 32
	// reopenedPerByte counts elements: see [mayReopen].
	reopenedPerByte = 4
	// writtenPerByte counts text once for each element that it is in.
	writtenPerByte = 256
	// spareBytes are added to a body's length, since a short one says little about its density.
	spareBytes = 256
)

const unreadable = "[left out: too large, too deeply nested or too full of markup to check for hidden text]"

// displayed returns what a person sees of a body on GitHub, as plain Markdown.
//
// It goes the way that the body goes to that person, through a Markdown renderer and an HTML
// parser, and keeps the text that comes out. Whatever does not (comments, attributes, link
// definitions, surplus table cells) is gone without having to be recognised. A body is never cut
// first, since half of a hidden construct is visible text.
func displayed(body string) string {
	root, ok := parse(body)
	if !ok {
		return unreadable
	}
	w := writer{room: writtenPerByte * (len(body) + spareBytes)}
	if text := w.content(root); w.room >= 0 {
		return text
	}
	return unreadable
}

// parse returns a body as a browser has it, unless that would cost too much.
func parse(body string) (*html.Node, bool) {
	body = newlines(body)
	if utf8.RuneCountInString(body) > maxSource {
		return nil, false
	}
	size := len(body) + spareBytes
	page, ok := render([]byte(body), htmlPerByte*size)
	if !ok || mayReopen(page) > reopenedPerByte*size {
		return nil, false
	}
	root, err := html.Parse(bytes.NewReader(page))
	return root, err == nil
}

// render returns Markdown as HTML of at most limit bytes.
func render(source []byte, limit int) ([]byte, bool) {
	extensions := []goldmark.Extender{extension.Table, extension.Strikethrough, extension.TaskList, extension.Footnote}
	root, ok := markdown.Parse(source, extensions...)
	if !ok {
		return nil, false
	}
	page := boundedBuffer{limit: limit}
	md := goldmark.New(goldmark.WithExtensions(extensions...), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	err := md.Renderer().Render(&page, source, root)
	return shownTag.ReplaceAll(page.data, []byte("&lt;$1")), err == nil
}

// shownTag matches tags that would swallow the rest of a body in a browser, and do not on GitHub. It shows the
// first group as text, by GFM's tag filter. It drops the second and shows what follows, as in List<Object>.
var shownTag = regexp.MustCompile(`(?i)<(/?(?:title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)(?:[\s>]|/>)|/?(?:object|select|dialog|canvas)>)`)

// boundedBuffer is a writer that holds at most limit bytes.
type boundedBuffer struct {
	data  []byte
	limit int
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.data)+len(p) > b.limit {
		return 0, bytes.ErrTooLarge
	}
	b.data = append(b.data, p...)
	return len(p), nil
}

// formattingTag matches the start of an element that HTML opens again in each later block until it
// is closed. The group is the rest of the tag, if that is plain enough to compare.
var formattingTag = regexp.MustCompile(`(?i)^<(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?:((?: class="[\w+#-]*")?>)|[\s/])`)

// mayReopen returns how many elements a parser would add to a page if none of its formatting tags
// were closed. A parser remembers no more than three that are alike.
func mayReopen(page []byte) int {
	alike := map[string]int{}
	open, reopened := 0, 0
	for i, c := range page {
		if c != '<' || bytes.HasPrefix(page[i:], []byte("</")) {
			continue
		}
		reopened += open
		if tag := formattingTag.FindSubmatch(page[i:]); tag != nil && (tag[1] == nil || alike[string(tag[0])] < 3) {
			alike[string(tag[0])]++
			open++
		}
	}
	return reopened
}

func newlines(s string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s) }

// line returns plain text, such as a title, on one line and without invisible characters.
func line(s string) string {
	return strings.Join(strings.FieldsFunc(visible(s), func(r rune) bool { return r == ' ' || unicode.IsSpace(r) && !unicode.Is(unicode.Zs, r) }), " ")
}

// visible drops the characters that change nothing on a screen, and replaces invalid UTF-8.
func visible(s string) string {
	return markdown.MapFunc(s, func(r rune) string {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf,
			unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return ""
		}
		return string(r)
	})
}
