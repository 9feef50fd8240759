package prompt

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/paddock-app/paddock/internal/text/markdown"
)

var (
	// spelledComment matches a comment that was written with entities or broken up by invisible
	// characters, and that decoding has put together.
	spelledComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	hidingStyle    = regexp.MustCompile(`(?i)display\s*:\s*none|visibility\s*:\s*hidden`)
	address        = regexp.MustCompile(`^https?://[!-~]+$`)
	language       = regexp.MustCompile(`^language-([\w+#-]{1,12})$`)
)

// writer turns HTML back into Markdown. Once room is below zero it has given up, and what it
// returns is incomplete.
type writer struct{ room int }

// content returns the visible children of n as Markdown.
func (w *writer) content(n *html.Node) string {
	var out []byte
	gap := "" // what separates the next part from the last
	for child := range n.ChildNodes() {
		part, around := w.node(child)
		if len(around) > len(gap) {
			gap = around
		}
		if part == "" || strings.TrimSpace(part) == "" && (gap != "" || len(out) == 0) {
			continue
		}
		if gap != "" && len(out) > 0 {
			out = append(trimEnd(out), gap...)
			part = strings.TrimLeft(part, "\n")
		}
		out, gap = append(out, part...), around
	}
	return string(out)
}

func trimEnd(b []byte) []byte {
	for len(b) > 0 && (b[len(b)-1] == '\n' || b[len(b)-1] == ' ') {
		b = b[:len(b)-1]
	}
	return b
}

// node returns n as Markdown, and the line breaks that must surround it.
func (w *writer) node(n *html.Node) (text, around string) {
	text, around = w.markup(n)
	if w.room -= len(text); w.room < 0 {
		return "", ""
	}
	return text, around
}

func (w *writer) markup(n *html.Node) (text, around string) {
	if n.Type == html.TextNode {
		return spelledComment.ReplaceAllString(visible(n.Data), ""), ""
	}
	if n.Type != html.ElementNode || hidden(n) {
		return "", ""
	}
	switch n.Data {
	case "br":
		return "", "\n"
	case "ul", "ol":
		if n.Parent.Data == "li" {
			return w.list(n), "\n"
		}
		return w.list(n), "\n\n"
	case "tr":
		return w.tableRow(n), "\n"
	case "li", "thead", "tbody", "summary", "dt", "dd":
		return w.trimmed(n), "\n"
	case "pre":
		return codeBlock(n), "\n\n"
	case "blockquote":
		return "> " + strings.ReplaceAll(w.trimmed(n), "\n", "\n> "), "\n\n"
	case "h1", "h2", "h3", "h4", "h5", "h6":
		return strings.Repeat("#", int(n.Data[1]-'0')) + " " + w.trimmed(n), "\n\n"
	case "body", "p", "div", "details", "table", "hr":
		return w.trimmed(n), "\n\n"
	}
	return w.inline(n), ""
}

func (w *writer) inline(n *html.Node) string {
	switch n.Data {
	case "code":
		code := literal(n)
		if strings.Contains(code, "`") {
			code = " " + code + " "
		}
		fence := markdown.Fence(code, 1)
		return fence + code + fence
	case "a":
		return w.link(n)
	case "img":
		address, _ := attribute(n, "src")
		return "[" + ImageName(address) + "]"
	case "input":
		if _, checked := attribute(n, "checked"); checked {
			return "[x]"
		}
		return "[ ]"
	case "em", "i":
		return "*" + w.content(n) + "*"
	case "strong", "b":
		return "**" + w.content(n) + "**"
	case "del", "s", "strike":
		return "~~" + w.content(n) + "~~"
	}
	return w.content(n)
}

func (w *writer) trimmed(n *html.Node) string { return strings.TrimSpace(w.content(n)) }

// hidden reports whether a browser, or GitHub before it, may keep an element's content from view.
func hidden(n *html.Node) bool {
	switch n.Data {
	case "head", "script", "style", "template", "title", "noscript", "noembed", "noframes", "iframe", "object",
		"video", "audio", "canvas", "svg", "math", "rp", "select", "datalist", "dialog":
		return true
	}
	_, isHidden := attribute(n, "hidden")
	style, _ := attribute(n, "style")
	return isHidden || hidingStyle.MatchString(style)
}

func attribute(n *html.Node, name string) (value string, ok bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// link keeps a web address of ordinary length if there is a label to hover over.
func (w *writer) link(n *html.Node) string {
	const maxAddress = 200
	label := w.content(n)
	href, _ := attribute(n, "href")
	if strings.TrimSpace(label) == "" || label == href || len(href) > maxAddress || !address.MatchString(href) {
		return label
	}
	return "[" + label + "](" + href + ")"
}

// list numbers or bullets the children of n. Text that is outside any item gets a line too.
func (w *writer) list(n *html.Node) string {
	start, _ := attribute(n, "start")
	position, err := strconv.Atoi(start)
	if err != nil {
		position = 1
	}
	var items []string
	for child := range n.ChildNodes() {
		item, _ := w.node(child)
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		mark := "- "
		if n.Data == "ol" {
			mark = strconv.Itoa(position+len(items)) + ". "
		}
		items = append(items, hanging(mark, item))
	}
	return strings.Join(items, "\n")
}

// hanging puts mark before the first line of text, and as many spaces before each other that is not empty.
func hanging(mark, text string) string {
	var b strings.Builder
	spaces := strings.Repeat(" ", len(mark))
	for line := range strings.Lines(text) {
		if line != "\n" {
			b.WriteString(mark)
		}
		b.WriteString(line)
		mark = spaces
	}
	return b.String()
}

func (w *writer) tableRow(row *html.Node) string {
	var b strings.Builder
	for cell := range row.ChildNodes() {
		if cell.Type == html.ElementNode && !hidden(cell) {
			b.WriteString("| " + w.trimmed(cell) + " ")
		}
	}
	return b.String() + "|"
}

func codeBlock(pre *html.Node) string {
	code, name := literal(pre), ""
	if pre.FirstChild != nil {
		class, _ := attribute(pre.FirstChild, "class")
		if match := language.FindStringSubmatch(class); match != nil {
			name = match[1]
		}
	}
	if code == "" { // A suggestion with no line deletes, where one with an empty line does not.
		return "```" + name + "\n```"
	}
	return fenced(name, strings.TrimSuffix(code, "\n"))
}

// fenced returns a code block that has the code exactly as it is.
func fenced(language, code string) string {
	fence := markdown.Fence(code, 3)
	return fence + language + "\n" + code + "\n" + fence
}

// literal returns the visible text under n exactly as it is.
func literal(n *html.Node) string {
	var b strings.Builder
	for child := range n.ChildNodes() {
		if child.Type == html.TextNode {
			b.WriteString(visible(child.Data))
		} else if child.Type == html.ElementNode && !hidden(child) {
			b.WriteString(literal(child))
		}
	}
	return b.String()
}
