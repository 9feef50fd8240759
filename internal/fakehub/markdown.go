package fakehub

import (
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

var (
	// harmlessTag matches the elements that a page keeps, without their attributes.
	harmlessTag = regexp.MustCompile(`^(a|b|i|p|br|hr|em|strong|del|sub|sup|code|pre|h[1-6]|[ou]l|li|blockquote|details|summary|table|thead|tbody|t[rhd])$`)
	harmlessURL = regexp.MustCompile(`^(https?://|[/#])`)
)

// render turns Markdown into HTML and then, as GitHub does, drops the markup that is not known to be harmless.
func (h *Hub) render(markdown string) template.HTML {
	var raw, page strings.Builder
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	h.report("render Markdown", converter.Convert([]byte(markdown), &raw))
	for tokens := html.NewTokenizer(strings.NewReader(raw.String())); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case token.Type == html.TextToken:
			page.WriteString(html.EscapeString(token.Data))
		case token.Type != html.CommentToken && token.Type != html.DoctypeToken && harmlessTag.MatchString(token.Data):
			token.Attr = filter(token.Attr, func(a html.Attribute) bool { return a.Key == "href" && harmlessURL.MatchString(a.Val) })
			for i, a := range token.Attr {
				token.Attr[i].Val = h.link("", a.Val).URL
			}
			page.WriteString(token.String())
		}
	}
	return template.HTML(page.String())
}
