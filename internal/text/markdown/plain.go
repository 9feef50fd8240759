package markdown

import (
	"html"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Plain turns Markdown into text for a terminal, with no markup, no addresses and none of the
// zero-width spaces that keep GitHub from acting on a mention.
func Plain(markdown string) string {
	source := []byte(markdown)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	return strings.TrimSpace(strings.ReplaceAll(plainNode(document, source), "\u200b", ""))
}

func plainNode(node ast.Node, source []byte) string {
	switch node := node.(type) {
	case *ast.Text:
		value := node.Value(source)
		if !node.IsRaw() {
			value = util.UnescapePunctuations(util.ResolveEntityNames(util.ResolveNumericReferences(value)))
		}
		if node.SoftLineBreak() || node.HardLineBreak() {
			return string(value) + "\n"
		}
		return string(value)
	case *ast.RawHTML:
		if string(node.Segments.Value(source)) == "<br>" {
			return "\n"
		}
	case *ast.HTMLBlock: // Only the title of a fold is text.
		if _, rest, found := strings.Cut(string(node.Lines().Value(source)), "<summary>"); found {
			title, _, _ := strings.Cut(rest, "</summary>")
			return html.UnescapeString(title) + "\n\n"
		}
	case *ast.AutoLink:
		return string(node.Label(source))
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		return string(node.Lines().Value(source)) + "\n"
	case *ast.ListItem:
		return "- " + strings.TrimSpace(plainChildren(node, source)) + "\n"
	case *ast.List, *ast.TextBlock, *tables.Table:
		return plainChildren(node, source) + "\n"
	case *ast.Paragraph, *ast.Heading:
		return plainChildren(node, source) + "\n\n"
	case *tables.TableHeader:
		return ""
	case *tables.TableRow:
		return plainRow(node, source)
	}
	return plainChildren(node, source)
}

func plainChildren(parent ast.Node, source []byte) string {
	var all strings.Builder
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plainNode(child, source))
	}
	return all.String()
}

// plainRow lists a row's cells under their columns' names, since a report's tables are too wide for a terminal.
func plainRow(row *tables.TableRow, source []byte) string {
	var lines strings.Builder
	name, column := row.FirstChild(), row.Parent().FirstChild().FirstChild()
	lines.WriteString(plainChildren(name, source) + "\n")
	for cell := name.NextSibling(); cell != nil; cell = cell.NextSibling() {
		column = column.NextSibling()
		lines.WriteString("  " + plainChildren(column, source) + "\n")
		lines.WriteString("    " + strings.ReplaceAll(plainChildren(cell, source), "\n", "\n    ") + "\n")
	}
	return lines.String()
}
