// Package markdowntest renders Markdown as GitHub does, so that tests can look at what a reader
// would get, and supplies text that tries to be more than text.
package markdowntest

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
	"pgregory.net/rapid"
)

var (
	// acted matches what GitHub acts on in rendered text outside code and links.
	acted = regexp.MustCompile(`(?i)@[a-z0-9]|#\d|gh-\d|https?://|www\.|\[!(note|tip|important|caution)|(^|\s)\$[^\s\d]`)
	// closes matches what closes an issue from a commit message, where nothing is code.
	closes = regexp.MustCompile(`(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+(([\w.-]+/[\w.-]+)?#\d+|gh-\d+|https?://\S+/(issues|pull)/\d+)`)
)

// T is the part of a test that reports a failure.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Page is rendered Markdown.
type Page struct {
	// Elements names every element in document order, and "comment" for each HTML comment.
	Elements []string
	// Text is all the text, without zero-width spaces.
	Text string
	// Links holds the target of every link.
	Links []string
	// Active holds each mention, reference, bare URL, alert and formula.
	Active []string
}

// Render renders source with raw HTML left in. It fails the test if source is not valid UTF-8 or
// holds a character that reorders text or controls a terminal.
func Render(t T, source string) Page {
	t.Helper()
	if !utf8.ValidString(source) || strings.ContainsFunc(source, func(r rune) bool {
		return r != '\n' && r != '\t' && !strings.ContainsRune("\u200e\u200f\u061c", r) && // These only mark a direction.
			unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}) {
		t.Fatalf("invalid UTF-8 or a control character in %+q", source)
	}
	md := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	out := bytes.NewBufferString("<body>")
	if err := md.Convert([]byte(source), out); err != nil {
		t.Fatalf("render: %v", err)
	}
	root, err := html.Parse(out)
	if err != nil {
		t.Fatalf("parse: %v", err)
	}
	var page Page
	var text strings.Builder
	for n := range root.FirstChild.LastChild.Descendants() {
		page.visit(n)
		if n.Type == html.TextNode {
			text.WriteString(strings.ReplaceAll(n.Data, "\u200b", ""))
		}
	}
	page.Text = strings.TrimSuffix(text.String(), "\n")
	return page
}

// RenderDescription is [Render] for a pull request's description, in which closing keywords are active even in code.
func RenderDescription(t T, source string) Page {
	t.Helper()
	page := Render(t, source)
	page.Active = append(closes.FindAllString(source, -1), page.Active...)
	return page
}

func (p *Page) visit(n *html.Node) {
	switch n.Type {
	case html.ElementNode:
		p.Elements = append(p.Elements, n.Data)
		for _, a := range n.Attr {
			if a.Key == "href" {
				p.Links = append(p.Links, a.Val)
			}
		}
	case html.TextNode:
		if n.Parent.Data != "code" && n.Parent.Data != "a" {
			p.Active = append(p.Active, acted.FindAllString(n.Data, -1)...)
		}
	default:
		p.Elements = append(p.Elements, "comment")
	}
}

// Fragments returns pieces of markup, and of everything else that GitHub or a terminal acts on.
func Fragments() []string {
	return []string{
		"\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "word", "a", "1", "1.", "2) ", "é", "世界", "😀",
		"# ", "### Probes", "---", "===", "- ", "+ ", "* ", "> ", "- [x] ", "|", "\\|", "| a | b |\n|---|---|\n", ":-:",
		"`", "``", "```", "```mermaid\n", "~~~", "~~", "~", "*", "**", "_", "__", "\\", "\\\\", "!", "[", "]", "(", ")", "$", "$$", ":",
		"[x](https://example.com/x)", "![x](https://example.com/x.png)", "[x]: https://example.com\n", "[x]", "[^1]", "[^1]: note",
		"[](<>)", "[!NOTE]", "<", ">", "<img src=x>", "</details>", "</blockquote>", "<h2>", "<br>", "<!--", "-->", "<!-- paddock:key -->",
		"<https://example.com>", "https://example.com/a/b/issues/7", "www.example.com", "me@example.com",
		"@", "@octocat", "@acme/team", "#", "#7", "GH-7", "acme/lib#7", "Fixes ", "closes: ", "Resolves #7",
		"&", "&#64;", "&commat;", "&#35;", "&lt;", "&#10;", "&#x202e;", "&nbsp;", "&#32;",
		"\x00", "\x1b[31m", "\x1b", "\xff", "\xe4\xb8", "\u202e", "\u2066", "\u200b", "\u200d", "\u2028", "\u00a0", "\u0085", "\U000e0041",
	}
}

// Hostile generates strings made of [Fragments].
func Hostile() *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(Fragments()), 0, 24), func(parts []string) string {
		return strings.Join(parts, "")
	})
}
