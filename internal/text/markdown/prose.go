package markdown

import (
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// maxDepth is how deep lists and quotations nest before they are flattened.
const maxDepth = 4

// Prose returns somebody else's Markdown as a quotation of at most limit bytes, without a final
// newline. Paragraphs, lists, tables, emphasis and code are kept. Headings become bold lines, HTML
// becomes text, and links and images become their label and their address as code.
//
// Nothing of s is copied as markup: it is parsed, and written again from the parts above.
func Prose(s string, limit int) string {
	for keep := limit; keep > 0; {
		src := source(strings.ReplaceAll(Truncate(s, keep), "\r\n", "\n"))
		root, ok := Parse(src, extension.GFM)
		if !ok {
			keep = min(keep, len(s)) / 2
			continue
		}
		body := src.blocks(root, 0)
		if body == "" {
			return ""
		}
		quoted := indent(body, "> ", "> ")
		if len(quoted) <= limit {
			return quoted
		}
		keep = min(keep, len(s)) * limit / len(quoted) * 9 / 10
	}
	return ""
}

// source is the text that a syntax tree points into.
type source []byte

func (src source) blocks(parent ast.Node, depth int) string {
	var b strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		block := src.block(n, depth)
		if block == "" {
			continue
		}
		if b.Len() > 0 {
			b.WriteString("\n\n")
		}
		b.WriteString(block)
	}
	return b.String()
}

func (src source) block(n ast.Node, depth int) string {
	switch n := n.(type) {
	case *ast.Paragraph, *ast.TextBlock:
		return src.inline(n, hardBreak)
	case *ast.Heading:
		if heading := src.inline(n, " "); heading != "" {
			return "**" + heading + "**"
		}
	case *ast.FencedCodeBlock:
		return Block(highlighted(string(n.Language(src))), string(n.Lines().Value(src)))
	case *ast.CodeBlock:
		return Block("", string(n.Lines().Value(src)))
	case *ast.HTMLBlock:
		html := string(n.Lines().Value(src))
		if n.HasClosure() {
			html += string(n.ClosureLine.Value(src))
		}
		return Block("", html)
	case *gfm.Table:
		return src.table(n)
	case *ast.List:
		return src.list(n, depth)
	case *ast.Blockquote:
		body := src.blocks(n, depth+1)
		if body == "" || depth >= maxDepth {
			return body
		}
		return indent(body, "> ", "> ")
	}
	return ""
}

func (src source) list(list *ast.List, depth int) string {
	var items []string
	for n := list.FirstChild(); n != nil; n = n.NextSibling() {
		item, mark := src.blocks(n, depth+1), "- "
		if list.IsOrdered() {
			mark = strconv.Itoa(list.Start%1e6+len(items)) + ". "
		}
		if item == "" {
			continue
		}
		if depth < maxDepth {
			item = indent(item, mark, strings.Repeat(" ", len(mark)))
		}
		items = append(items, item)
	}
	if depth >= maxDepth {
		return strings.Join(items, "\n\n")
	}
	return strings.Join(items, "\n")
}

func (src source) table(table *gfm.Table) string {
	var rows []string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, src.inline(cell, " "))
		}
		if rows == nil {
			rows = append(rows, Header(cells...))
		} else {
			rows = append(rows, Row(cells...))
		}
	}
	return strings.Join(rows, "\n")
}

// highlighted returns language if GitHub is known to do no more than colour it.
func highlighted(language string) string {
	switch language {
	case "bash", "c", "console", "cpp", "css", "diff", "go", "html", "java", "javascript", "js", "json",
		"python", "ruby", "rust", "sh", "sql", "toml", "ts", "typescript", "yaml":
		return language
	}
	return ""
}

// indent puts first before the first line of s and rest before each other line.
func indent(s, first, rest string) string { return first + strings.ReplaceAll(s, "\n", "\n"+rest) }
