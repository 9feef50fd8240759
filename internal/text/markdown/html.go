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
	alertMark   = regexp.MustCompile(`^\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\]\n`)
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
		out.WriteString(layoutAttribute(node) + ">")
	}
	for child := range node.ChildNodes() {
		writeHarmless(out, child, relink)
	}
	if kept && node.DataAtom != atom.Br && node.DataAtom != atom.Hr {
		out.WriteString("</" + node.Data + ">")
	}
}

// layoutAttribute returns what a style sheet needs: a cell's heading, with which a narrow screen stacks a
// table, or the kind of one of GitHub's alerts, whose mark it removes.
func layoutAttribute(node *html.Node) string {
	switch node.DataAtom {
	case atom.Td:
		if heading := headingOf(node); heading != "" {
			return ` data-label="` + html.EscapeString(heading) + `"`
		}
	case atom.Blockquote:
		if p := firstElement(node); p != nil && p.FirstChild != nil && p.FirstChild.Type == html.TextNode {
			if mark := alertMark.FindStringSubmatch(p.FirstChild.Data); mark != nil {
				p.FirstChild.Data = p.FirstChild.Data[len(mark[0]):]
				return ` data-alert="` + strings.ToLower(mark[1]) + `"`
			}
		}
	default:
	}
	return ""
}

// headingOf looks only at the first few columns, and takes only a short heading, since every row repeats it.
func headingOf(cell *html.Node) string {
	const maxColumns, maxHeading = 12, 40
	heading := cell
	for range 3 { // the row, the body, the table
		if heading = heading.Parent; heading == nil {
			return ""
		}
	}
	for range 3 { // the head, its row, the first cell
		if heading = firstElement(heading); heading == nil {
			return ""
		}
	}
	own := firstElement(cell.Parent)
	for column := 0; own != cell && own != nil && heading != nil && column < maxColumns; column++ {
		own, heading = elementFrom(own.NextSibling), elementFrom(heading.NextSibling)
	}
	if own == cell && heading != nil && heading.DataAtom == atom.Th {
		for part := range heading.Descendants() {
			if part.Type == html.TextNode {
				return Truncate(part.Data, maxHeading)
			}
		}
	}
	return ""
}

func firstElement(parent *html.Node) *html.Node { return elementFrom(parent.FirstChild) }

func elementFrom(node *html.Node) *html.Node {
	for node != nil && node.Type != html.ElementNode {
		node = node.NextSibling
	}
	return node
}
