package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

const hardBreak = "  \n"

// inlineWriter writes the inline children of a block. It gathers text until markup interrupts it,
// because the parser splits text at places that matter to [escape].
type inlineWriter struct {
	src     *source
	lines   []string
	line    strings.Builder
	pending strings.Builder
	// said is the end of the text so far, without its markup.
	said string
}

func (src *source) inline(block ast.Node, lineBreak string) string {
	w := inlineWriter{src: src}
	w.children(block)
	w.endLine()
	return strings.Join(w.lines, lineBreak)
}

func (w *inlineWriter) children(parent ast.Node) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		w.node(n)
	}
}

func (w *inlineWriter) node(n ast.Node) {
	switch n := n.(type) {
	case *ast.Text:
		w.pending.WriteString(unescape(n.Value(w.src.text)))
		if n.SoftLineBreak() || n.HardLineBreak() {
			w.endLine()
		}
	case *ast.RawHTML:
		if html := string(n.Segments.Value(w.src.text)); !w.src.document || !strings.HasPrefix(html, "<!--") {
			w.pending.WriteString(html)
		}
	case *gfm.TaskCheckBox:
		w.box(n.IsChecked)
	case *ast.CodeSpan:
		w.codeSpan(n)
	case *ast.AutoLink:
		if !w.liveLink("", string(n.URL(w.src.text))) {
			w.code(string(n.Label(w.src.text)))
		}
	case *ast.Link:
		if !w.liveLink(plainChildren(n, w.src.text), unescape(n.Destination)) {
			w.link(n, n.Destination)
		}
	case *ast.Image:
		w.link(n, n.Destination)
	case *ast.Emphasis:
		w.emphasis(n, strings.Repeat("*", n.Level))
	case *gfm.Strikethrough:
		w.emphasis(n, "~~")
	}
}

// emphasis keeps the marks only around text that starts with something to see on the same line.
// Any others could pile up at the start of a line into a list item, a rule or a fence.
func (w *inlineWriter) emphasis(n ast.Node, mark string) {
	first, ok := n.FirstChild().(*ast.Text)
	if !ok || n.Parent().Type() != ast.TypeBlock || !startsVisibly(unescape(first.Value(w.src.text))) {
		w.children(n)
		return
	}
	w.markup(mark)
	w.children(n)
	w.flush()
	if strings.TrimSpace(w.line.String()) != "" {
		w.markup(mark)
	}
}

func startsVisibly(s string) bool {
	s = legible(s)
	return s != "" && s[0] != ' '
}

func (w *inlineWriter) box(ticked bool) {
	switch {
	case w.src.document && ticked:
		w.markup("[x] ")
	case w.src.document:
		w.markup("[ ] ")
	case ticked:
		w.pending.WriteString("☑ ")
	default:
		w.pending.WriteString("☐ ")
	}
}

// liveLink writes a link, and reports false instead if it leads to another host or could close an issue.
func (w *inlineWriter) liveLink(label, address string) bool {
	address, ok := w.src.links.live(address)
	if !ok || closesNext.MatchString(w.said+legible(w.pending.String())) || closesNext.MatchString(label) {
		return false
	}
	if label = Text(label); label == "" {
		w.markup("<" + encodeAddress(address) + ">")
	} else {
		w.markup(Link(label, address))
	}
	w.said = ""
	return true
}

func (w *inlineWriter) link(n ast.Node, destination []byte) {
	const maxAddress = 200 // one definition can serve thousands of links
	w.children(n)
	if len(destination) > 0 {
		w.pending.WriteString(" (")
		w.code(Truncate(string(destination[:min(len(destination), maxAddress+1)]), maxAddress))
		w.pending.WriteString(")")
	}
}

func (w *inlineWriter) codeSpan(n *ast.CodeSpan) {
	var code strings.Builder
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		if t, ok := child.(*ast.Text); ok {
			code.Write(t.Value(w.src.text))
		}
	}
	w.code(strings.ReplaceAll(code.String(), "\n", " "))
}

func (w *inlineWriter) code(s string) {
	w.flush()
	// What touches the fence could claim it: another span, a formula or an e-mail address.
	if line := w.line.String(); line != "" && !strings.ContainsAny(line[len(line)-1:], " (") {
		w.line.WriteString(zeroWidthSpace)
	}
	w.line.WriteString(Code(s))
}

func (w *inlineWriter) markup(s string) {
	w.flush()
	w.line.WriteString(s)
}

func (w *inlineWriter) flush() {
	const remembered = 64
	text := legible(w.pending.String())
	w.line.WriteString(escape(text))
	w.said += text
	w.said = w.said[max(0, len(w.said)-remembered):]
	w.pending.Reset()
}

func (w *inlineWriter) endLine() {
	w.flush()
	if line := strings.TrimSpace(w.line.String()); line != "" {
		w.lines = append(w.lines, line)
	}
	w.line.Reset()
}

func unescape(text []byte) string {
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(text))))
}
