package markdown

import (
	"bytes"
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

var (
	// harmlessTag matches the elements that are kept, without their attributes.
	harmlessTag = regexp.MustCompile(`^(a|b|i|p|br|hr|em|strong|del|sub|sup|code|pre|h[1-6]|[ou]l|li|blockquote|details|summary|table|thead|tbody|t[rhd])$`)
	harmlessURL = regexp.MustCompile(`^(https?://|[/#])`)
)

// HTML renders Markdown and then, as GitHub does, drops the markup that is not known to be harmless.
// What is left closes every element that it opens, and no other. Each link's address goes through relink.
func HTML(source string, relink func(address string) string) template.HTML {
	var raw bytes.Buffer
	var nodes []*html.Node
	converter := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	err := converter.Convert([]byte(source), &raw)
	if err == nil {
		nodes, err = html.ParseFragment(&raw, &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div})
	}
	if err != nil {
		return template.HTML("<pre>" + html.EscapeString(source) + "</pre>")
	}
	var out strings.Builder
	for _, node := range nodes {
		writeHarmless(&out, node, relink)
	}
	return template.HTML(out.String())
}

func writeHarmless(out *strings.Builder, node *html.Node, relink func(string) string) {
	if node.Type == html.TextNode {
		out.WriteString(html.EscapeString(node.Data))
		return
	}
	kept := node.Type == html.ElementNode && harmlessTag.MatchString(node.Data)
	if kept {
		out.WriteString("<" + node.Data)
		for _, attr := range node.Attr {
			if node.DataAtom == atom.A && attr.Key == "href" && harmlessURL.MatchString(attr.Val) {
				out.WriteString(` href="` + html.EscapeString(relink(attr.Val)) + `"`)
			}
		}
		out.WriteString(">")
	}
	for child := range node.ChildNodes() {
		writeHarmless(out, child, relink)
	}
	if kept && node.DataAtom != atom.Br && node.DataAtom != atom.Hr {
		out.WriteString("</" + node.Data + ">")
	}
}
